# shellcheck shell=sh
# Asks about objects that have left the file, and about what would go with them. It changes nothing.
#   named NAMESPACE TYPE NAME...  these objects, in whichever API version is served
#   namespace NAME                a row for each object in it
#   instances TYPE                a row for each object of that type
#   volumes                       a row for each PersistentVolume
tab='{"\t"}'
held="{.kind}$tab{.metadata.namespace}$tab{.metadata.name}$tab{.metadata.ownerReferences[*].kind}$tab\
{.metadata.annotations.burgee/when-dropped}$tab{.metadata.annotations.helm\\.sh/resource-policy}"

# kubectl prints what it finds even if it fails. A type that is not defined has no objects.
tell_failure() {
  if [ "$question" = named ] && grep -q "have a resource type" said; then return 0; fi
  { grep -vE '^[EIW][0-9]{4} |^Warning:' said || echo "kubectl has failed"; } | emit unread
}

# COLUMNS ARGUMENT...
rows() {
  columns=$1
  shift
  kube get --output "jsonpath={range .items[*]}$columns{\"\\n\"}{end}" "$@" >answer 2>said || tell_failure
  emit rows <answer
}

question=$1
shift
case $question in
named)
  namespace=$1
  shift
  kube get "--namespace=$namespace" --ignore-not-found --show-managed-fields --output json -- "$@" >answer 2>said ||
    tell_failure
  emit objects <answer
  ;;
namespace)
  kube api-resources --namespaced --verbs=list,delete --output name >types 2>said || tell_failure
  types=$(grep -vxE 'events|events\.events\.k8s\.io' types | tr '\n' ,)
  rows "$held" "--namespace=$1" -- "${types%,}"
  ;;
instances) rows "$held" --all-namespaces -- "$1" ;;
volumes)
  claim="{.spec.claimRef.namespace}$tab{.spec.claimRef.name}"
  rows "{.metadata.name}$tab{.spec.persistentVolumeReclaimPolicy}$tab$claim" persistentvolumes
  ;;
esac
