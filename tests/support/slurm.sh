#!/bin/sh
# Start a one-node SLURM in namespaces that have no network, and wait. Usage: slurm.sh FOLDER HOME
set -eu
folder=$1 home=$2

ip link set lo up
# The daemons' address look-up fails unless some address other than 127.0.0.1 exists.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$folder/etc" "$folder/state" "$folder/spool"
mknod "$folder/gpu" c 1 3
# Jobs look for these here, since Snakemake hides SLURM_CONF from them.
mount --bind "$folder/etc" /etc/slurm
echo "Name=gpu File=$folder/gpu" >/etc/slurm/gres.conf
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=43200
KillWait=2
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3 RealMemory=32000 Gres=gpu:1
PartitionName=unused Nodes=ALL Default=YES State=INACTIVE
PartitionName=main Nodes=ALL MaxTime=60 State=UP
END

mount -t tmpfs tmpfs /run
mkdir /run/munge
mungekey --create --keyfile "$folder/munge.key"
munged --force --key-file "$folder/munge.key" --seed-file "$folder/munge.seed" --log-file "$folder/munge.log"
slurmctld
# The compute node cannot write to the home folder, and its compiler does not work.
# shellcheck disable=SC2016
unshare --mount sh -ec '
    mount --bind -o ro "$1" "$1"
    mount --bind /bin/false "$(readlink -f "$(command -v c++)")"
    slurmd -N localhost' sh "$home"
until [ "$(sinfo --noheader --partition main --format %T)" = idle ]; do sleep 0.5; done
echo ready
exec sleep infinity
