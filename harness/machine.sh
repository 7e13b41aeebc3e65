#!/bin/bash
# Boots systemd on a throwaway copy of this computer: machine.sh EMPTY_FOLDER SHARED_FOLDER...
# The root is an overlay in memory, and the shared folders appear read-only as /mnt/0, /mnt/1, ...
set -euo pipefail
((BASHPID == 1)) || { echo "run this as PID 1 of new namespaces: see machine.py" >&2 && exit 1; }

mount --make-rprivate /
mount -t tmpfs -o mode=755 machine "$1"
cd "$1"
shift
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work machine root
cd root

for folder in run tmp dev mnt; do mount -t tmpfs -o mode=755 machine $folder; done
chmod 1777 tmp
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
ln -s /proc/self/fd pts/ptmx dev/
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
number=0
for shared; do
    mkdir mnt/$number
    mount --bind -o ro "$shared" mnt/$((number++))
done

# None of this computer's own units or settings: only the journal, the broker and empty targets.
units=etc/systemd/system
rm -rf $units {etc,opt,var/lib,var/cache}/nirstream {etc/mosquitto/conf.d,var/lib/mosquitto}/*
rm -rf etc/mosquitto/nirstream.* etc/pip.conf etc/xdg/pip var/log/journal
mkdir $units run/no-generators
cp lib/systemd/system/{systemd-journald.{service,socket},mosquitto.service} $units/
printf '[Unit]\nWants=systemd-journald.service\n' >$units/sysinit.target
printf '[Unit]\nRequires=sysinit.target\n' | tee $units/{basic,multi-user}.target >/dev/null
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf

pivot_root . var/tmp
umount --lazy /var/tmp
mount --make-rshared /  # among this machine's own namespaces, as credentials need
exec setpriv --bounding-set -sys_time,-sys_module,-sys_boot,-sys_rawio \
    env -i container=test SYSTEMD_UNIT_PATH=/$units \
    SYSTEMD_GENERATOR_PATH=/run/no-generators /lib/systemd/systemd --unit=multi-user.target
