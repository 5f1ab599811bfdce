#!/usr/bin/env bash
# Starts a one-node SLURM on loopback, runs a command against it, and stops it.
# Needs root and Debian's slurm-wlm and munge. Usage: scripts/with_slurm.sh COMMAND...
set -euo pipefail

fail() { echo "error: $1" >&2; exit 1; }
(($#)) || fail "give a command to run, such as sinfo"
((EUID == 0)) || fail "slurmd needs root"
hash munged slurmctld slurmd 2>/dev/null || fail "install Debian's slurm-wlm and munge"
# The daemons listen on the address of the host's name.
read -r address _ < <(getent ahostsv4 "$(hostname)")
[[ $address == 127.* ]] || fail "$(hostname) is $address; map it to 127.0.0.1 in /etc/hosts"

state=$(mktemp -d)
node=$(hostname -s)
port=${SLURM_TEST_PORT:-16817}
daemons=()
export SLURM_CONF=$state/slurm.conf LINRL_TEST_SLURM=$state

stop() {
    local status=$?
    timeout 10 scancel --user=root || true
    for _ in {1..20}; do
        [[ $(timeout 2 squeue --noheader) ]] || break
        sleep 1
    done
    kill "${daemons[@]}" || true
    wait
    if ((status)); then echo "SLURM's logs are in $state" >&2; else rm -r "$state"; fi
}

cat >"$SLURM_CONF" <<CONF
ClusterName=linrl
SlurmctldHost=$node($address)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits until its old credential has expired.
AuthInfo=socket=$state/munge.socket,cred_expire=10
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=5
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=$address CPUs=2 RealMemory=4096
PartitionName=test Nodes=$node Default=YES State=UP
CONF
mkdir "$state/controller" "$state/node"
mungekey --create --keyfile "$state/munge.key"

trap stop EXIT
# --force lets the socket lie in a folder that only its owner can enter.
munged --foreground --force --socket "$state/munge.socket" --key-file "$state/munge.key" \
    --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" &>"$state/munged.log" &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
    $daemon -D &>"$state/$daemon.log" &
    daemons+=($!)
done
for _ in {1..30}; do
    [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]] && { "$@"; exit; }
    sleep 1
done
fail "the node did not come up"
