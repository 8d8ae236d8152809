//! What `status` and `reboot` say of a node's next boot.

use crate::finding::Code;

pub static CODES: &[&Code] =
    &[&BOOT_CERTIFICATE, &BOOT_CONFIG, &BOOT_HOST, &BOOT_KERNEL, &BOOT_MOUNT, &BOOT_SWAP, &BOOT_UNIT, &BOOT_UNLOADED];

pub static BOOT_CERTIFICATE: Code = Code {
    name: "boot-certificate",
    summary: "a node would not come back, because a certificate has expired",
    details: "A connection that is open outlives its certificate, so the node may look well until it reboots.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_CONFIG: Code = Code {
    name: "boot-config",
    summary: "a program would not start from the files that are on disk",
    details: "The kubelet, containerd or a static pod runs from an earlier state of its files. The kubelet's flags and \
              config are judged as `check` judges them, for the version on disk. containerd is asked itself.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_HOST: Code = Code {
    name: "boot-host",
    summary: "the host would come back with another name, SELinux mode or firewall",
    details: "Something was changed for the running system only, as `hostname`, `setenforce 0` and `systemctl stop \
              firewalld` do.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_KERNEL: Code = Code {
    name: "boot-kernel",
    summary: "a sysctl or a module that the node needs would be lost at a reboot",
    details: "No file in sysctl.d or modules-load.d gives it to the next boot. Pods need forwarding, and on a bridge \
              `br_netfilter`. With `protectKernelDefaults`, the kubelet exits unless its six sysctls are set. Write \
              them under `host` in the cluster file.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_MOUNT: Code = Code {
    name: "boot-mount",
    summary: "a file system would be missing after a reboot",
    details: "The files of etcd, the kubelet or the container runtime are in memory, or on a file system that was \
              mounted by hand. Or fstab names a device that is gone, for which systemd stops the boot.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_SWAP: Code = Code {
    name: "boot-swap",
    summary: "a reboot would turn swap on, and the kubelet would exit",
    details: "`swapoff` lasts until the next boot. fstab, a swap unit, a swap partition that systemd finds by itself \
              or zram then turns it on again.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_UNIT: Code = Code {
    name: "boot-unit",
    summary: "a service that the node needs would not start at a reboot",
    details: "The unit of the kubelet, the container runtime, sshd, haproxy or keepalived is disabled, masked or \
              missing, and no other unit starts it.",
    example: "burgee status cluster.yaml\n",
};

pub static BOOT_UNLOADED: Code = Code {
    name: "boot-unloaded",
    summary: "a reboot would load something that has not run yet",
    details: "A config file or a unit of the kubelet or of containerd was written after the program started, or the \
              kubelet on disk is of another minor. Nothing has shown that the node works with it.",
    example: "burgee status cluster.yaml\n",
};
