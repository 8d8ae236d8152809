# shellcheck shell=bash disable=SC2154 # `lab` sources this file, and sets the variables
# Builds the package repository: /debian has containerd 2, and /vMINOR is signed and laid out as Kubernetes' own is.

index_packages() { # FOLDER
  (cd "$1" && apt-ftparchive --no-md5 --no-sha1 --no-sha512 packages . >Packages &&
    rm -f Release InRelease && apt-ftparchive release . >"$home/work/Release" && mv "$home/work/Release" .)
  logged gpg --homedir "$home/gpg" --batch --clearsign --output "$1/InRelease" "$1/Release"
  gpg --homedir "$home/gpg" --armor --export >"$1/Release.key"
  gpgconf --homedir "$home/gpg" --kill gpg-agent
}

pack() { # FOLDER PACKAGE VERSION [DEPENDS]: from the files in $home/work/PACKAGE
  put "$home/work/$2/DEBIAN/control" <<END
Package: $2
Version: $3-1.1
Architecture: amd64
Maintainer: lab
Description: $2 for the lab
Depends: ${4:-libc6}
END
  logged dpkg-deb -Znone --build "$home/work/$2" "$1/$2_$3.deb"; rm -r "$home/work/$2"
}

build_common_packages() {
  local folder=$home/served/packages/debian
  install -d -m 700 "$home/gpg"; mkdir -p "$folder"
  logged gpg --homedir "$home/gpg" --batch --passphrase= --quick-generate-key lab ed25519 sign never
  use_suite testing; (cd "$folder" && logged apt-get "${apt[@]}" download containerd runc)
  index_packages "$folder"
}

build_packages() { # VERSION PROGRAMS
  local work=$home/work folder=$home/served/packages/v${1%.*} program depends=kubernetes-cni
  mkdir -p "$folder" "$work/kubernetes-cni/opt/cni"
  ln -s /usr/lib/cni "$work/kubernetes-cni/opt/cni/bin"; pack "$folder" kubernetes-cni "$1"
  # Before 1.31 kubeadm reaches the runtime only through crictl.
  if dpkg --compare-versions "$1" lt 1.31; then
    install -D -t "$work/cri-tools/usr/bin" "$here/crictl"; pack "$folder" cri-tools "$1"; depends=cri-tools
  fi
  for program in kube{adm,let,ctl}; do install -D -t "$work/$program/usr/bin" "$2/$program"; done
  put "$work/kubelet/usr/lib/systemd/system/kubelet.service" <<'END'
[Unit]
Description=kubelet
After=containerd.service
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
END
  put "$work/kubeadm/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf" <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END
  put "$work/kubelet/etc/default/kubelet" <<<'KUBELET_EXTRA_ARGS='
  put "$work/kubelet/DEBIAN/conffiles" <<<'/etc/default/kubelet'
  # The worst that a package does to a running kubelet.
  put "$work/kubelet/DEBIAN/postinst" 755 <<<$'#!/bin/sh\nsystemctl daemon-reload\ndeb-systemd-invoke restart kubelet.service || true'
  put "$work/kubeadm/DEBIAN/postinst" 755 <<<$'#!/bin/sh\nsystemctl daemon-reload'
  pack "$folder" kubelet "$1" kubernetes-cni; pack "$folder" kubeadm "$1" "$depends"; pack "$folder" kubectl "$1"
  index_packages "$folder"
}
