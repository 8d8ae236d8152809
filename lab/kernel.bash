# shellcheck shell=bash disable=SC2154 # `lab` sources this file, and sets the variables
# Builds the nodes' kernel.

quicken_clock() { # in the kernel's source: see clock.h
  local vdso=arch/x86/um/vdso filter=arch/um/kernel/skas/stub_exe.c
  part() { printf '#define LAB_%s\n#include "%s"\n' "$1" "$here/clock.h"; }
  sed -i 's/^int __vdso_clock_gettime(/static int trapped_clock_gettime(/' $vdso/um_vdso.c
  part VDSO >>$vdso/um_vdso.c; part KERNEL >>$vdso/vma.c
  part FILTER | sed -i '/struct sock_filter filter\[\] = {/r /dev/stdin' $filter
  grep -q LAB_FILTER $filter || die "clock.h no longer fits this kernel"
}

build_kernel() { # Debian's own build of User-Mode Linux lacks cpusets and kube-proxy's packet filter
  local work=$home/kernel option options package
  rm -rf "$work"; use_suite trixie-backports; mkdir "$work"; cd "$work" || exit
  package=$(apt-cache "${apt[@]}" depends linux-source | awk '$1 == "Depends:" {print $2}')
  logged apt-get "${apt[@]}" download "$package"
  dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/$package.tar.xz" | tar -xJ
  cd "$package" || exit; read -rd '' -a options < <(grep -v '^#' "$here/kernel.options") || true
  quicken_clock
  logged make ARCH=um x86_64_defconfig
  for option in "${options[@]}"; do
    if [[ $option == -* ]]; then scripts/config --disable "${option#-}"; else scripts/config --enable "$option"; fi
  done
  logged make ARCH=um olddefconfig
  for option in "${options[@]}"; do
    if [[ $option == -* ]]; then ! grep -q "^CONFIG_${option#-}=" .config; else grep -q "^CONFIG_$option=y" .config; fi ||
      die "$package does not take the option $option"
  done
  logged make ARCH=um -j"$(nproc)" linux
  install -s linux "$home/linux"; cd / || exit; rm -rf "$work"
}
