# shellcheck shell=sh disable=SC2154 # containerd.sh sets the variables
# FOLDER: proves that containerd, by its own reading of its config, looks for registries there.
find_containerd || die "the node has no containerd service"
ask() (cd / && "$program" --config "$config" config "$1")
# Only containerd 2 can migrate, and its `dump` may leave an older config unread. Both print passwords.
ask migrate >printed 2>/dev/null || true
grep -q config_path printed || ask dump >printed 2>said || die "containerd cannot read $config: $(tail -n 1 said)"

table='' found=''
tr -d "\"'" <printed >bare
while read -r key _ value; do
  case $key in '['*) table=$key ;; esac
  case $table$key in
  '[plugins.io.containerd.cri.v1.images.registry]config_path') found=$value && break ;;
  '[plugins.io.containerd.grpc.v1.cri.registry]config_path') found=$value ;;
  esac
done <bare
first=${found%%:*}
[ "${first%/}" = "$1" ] || die "containerd reads its \`config_path\` as \"$found\", and so would not look in $1"
