# shellcheck shell=bash disable=SC2154 # `lab` sources this file, and sets the variables
# Builds container images from packaged programs, under the names that kubeadm expects, into the registry's folder.

borrow() { # DIR PROGRAM...: copy programs of the base system, with their libraries
  local f
  for f in "${@:2}" $(chroot "$base" ldd "${@:2}" 2>/dev/null | grep -oP '\s\K/\S+' | sort -u); do
    install -D "$base$(chroot "$base" realpath "$f")" "$1$f"
  done
}

add_blob() { # FILE MEDIA_TYPE: moves it into the registry, and prints its descriptor
  local sum; sum=$(openssl dgst -sha256 -r "$1" | cut -c-64)
  jq -n --arg type "$2" --arg sum "$sum" --argjson size "$(stat -c %s "$1")" \
    '{mediaType: "application/vnd.oci.image.\($type)", digest: "sha256:\($sum)", size: $size}'
  mkdir -p "$registry/blobs/sha256/${sum::2}/$sum"; mv "$1" "$registry/blobs/sha256/${sum::2}/$sum/data"
}

add_link() { # FOLDER DESCRIPTOR: {} in the folder stands for the digest
  local digest; digest=$(jq -r .digest <<<"$2")
  printf %s "$digest" | put "$registry/repositories/${1/\{\}/${digest/:/\/}}/link"
}

image() { # DIR ENTRYPOINT_JSON NAME...: turns DIR into an image. Its layer is not compressed, since nodes are slow
  local dir=$1 layer config manifest reference repository
  mkdir -p "$dir/etc"; install -d -m 1777 "$dir/tmp"
  tar -C "$dir" -cf "$dir.blob" .; layer=$(add_blob "$dir.blob" layer.v1.tar)
  jq -n --argjson entry "$2" --argjson layer "$layer" \
    '{os: "linux", architecture: "amd64", rootfs: {type: "layers", diff_ids: [$layer.digest]},
      config: {Entrypoint: $entry, Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"]}}' >"$dir.blob"
  config=$(add_blob "$dir.blob" config.v1+json)
  jq -n --argjson config "$config" --argjson layer "$layer" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' >"$dir.blob"
  manifest=$(add_blob "$dir.blob" manifest.v1+json)
  for reference in "${@:3}"; do
    repository=${reference#*/} repository=${repository%:*}
    add_link "$repository/_layers/{}" "$layer"; add_link "$repository/_layers/{}" "$config"
    add_link "$repository/_manifests/revisions/{}" "$manifest"
    add_link "$repository/_manifests/tags/${reference##*:}/current" "$manifest"
  done
  rm -rf "$dir"
}

etcd_image() { # SUITE [NAME...]: that suite's etcd, under its own version and under these names
  local dir=$home/work/etcd debs=$home/etcd/$1 deb
  for deb in "$debs"/*.deb; do dpkg-deb --fsys-tarfile "$deb" | { mkdir -p "$dir"; tar -xC "$dir" ./usr/bin; }; done
  borrow "$dir" "$libc"
  image "$dir" '["etcd"]' "registry.k8s.io/etcd:$(etcd_tag "$1")" "${@:2}"
}

etcd_tag() { dpkg-deb -f "$home/etcd/$1"/etcd-server_*.deb Version | sed 's/[-+].*/-0/'; } # SUITE

pause_image() { # NAME. The health check of `kubeadm upgrade` runs `pause -v` and expects it to exit
  borrow "$home/work/pause" /usr/bin/{busybox,catatonit}
  put "$home/work/pause/pause" 755 <<<$'#!/usr/bin/busybox sh\n[ "$1" = -v ] || exec /usr/bin/catatonit -P'
  image "$home/work/pause" '["/pause"]' "$1"
}

build_common_images() {
  local suite dir=$home/work/busybox
  for suite in trixie testing; do
    use_suite $suite; mkdir -p "$home/etcd/$suite"
    (cd "$home/etcd/$suite" && logged apt-get "${apt[@]}" download etcd-server etcd-client)
    etcd_image $suite
  done
  pause_image registry.k8s.io/pause:3.10
  install -D -t "$dir/bin" "$base/usr/bin/busybox"; chroot "$dir" /bin/busybox --install -s /bin
  image "$dir" null lab.invalid/busybox:1
}

build_images() { # VERSION PROGRAMS: also lists what a node of that version needs, in its file `images`
  local work=$home/work c names libs own_etcd
  names=$(unshare --net "$2/kubeadm" config images list --kubernetes-version "v$1" 2>/dev/null)
  for c in kube-{apiserver,controller-manager,scheduler}; do
    install -D -t "$work/$c/usr/local/bin" "$2/$c"; borrow "$work/$c" "$libc"
    image "$work/$c" "[\"$c\"]" "$(grep "/$c:" <<<"$names")"
  done
  # The packaged CoreDNS predates the "disable" lines in kubeadm's Corefile.
  c=$work/coredns
  install -D -t "$c/opt" "$home/coredns/bin/coredns"; borrow "$c" "$libc" /usr/bin/busybox
  put "$c/coredns" 755 <<'END'
#!/usr/bin/busybox sh
busybox grep -vE '^ +disable (success|denial)' /etc/coredns/Corefile >/dev/shm/Corefile
exec /opt/coredns -conf /dev/shm/Corefile
END
  image "$c" '["/coredns"]' "$(grep /coredns: <<<"$names")"
  c=$work/kube-proxy
  install -D -t "$c/usr/local/bin" "$2/kube-proxy"
  mapfile -t libs < <(chroot "$base" sh -c 'ls /usr/lib/*/xtables/*.so')
  borrow "$c" "$libc" /usr/sbin/{ip{,6}tables{,-save,-restore},conntrack,nft,ipset} "${libs[@]}"
  image "$c" '["kube-proxy"]' "$(grep /kube-proxy: <<<"$names")"
  pause_image "$(grep /pause: <<<"$names")"
  # etcd also answers to kubeadm's own tag, as long as that is of the same minor version.
  own_etcd=$(grep -F /etcd:3.5. <<<"$names" || true)
  [[ -z $own_etcd ]] || etcd_image trixie "$own_etcd"
  { grep -v /etcd: <<<"$names"; echo "$own_etcd"
    printf '%s\n' "registry.k8s.io/etcd:$(etcd_tag trixie)" registry.k8s.io/pause:3.10 lab.invalid/busybox:1
  } | grep . | sort -u | put "$home/versions/$1/images"
}
