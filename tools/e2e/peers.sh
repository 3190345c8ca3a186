#!/usr/bin/env bash
# Installs the real servers and clients that the end-to-end and conformance tests and the
# benchmarks run against, and links them into $1/bin. Whatever is already there is kept.
set -euo pipefail
dir=${1:?usage: peers.sh FOLDER}
mkdir -p "$dir/bin"

missing() { [ ! -x "$dir/bin/$1" ]; }
link() { ln -sf "$2" "$dir/bin/$1"; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

apt_updated=
apt_install() {
	command -v apt-get >/dev/null || { echo "peers.sh: install $* and run this again" >&2; exit 1; }
	[ -n "$apt_updated" ] || as_root apt-get update -qq
	apt_updated=1
	DEBIAN_FRONTEND=noninteractive as_root apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

conda_install() {
	command -v micromamba >/dev/null || { echo "peers.sh: micromamba is needed to install ${*:2}" >&2; exit 1; }
	micromamba create -q -y -p "$dir/$1" -c conda-forge "${@:2}"
}

for pair in dig:bind9-dnsutils yanglint:libyang2-tools; do
	command -v "${pair%:*}" >/dev/null || apt_install "${pair#*:}"
	link "${pair%:*}" "$(command -v "${pair%:*}")"
done
[ -d /usr/share/yuma/modules ] || apt_install libyuma-base

# BIND is unpacked and not installed, because its package starts a system service.
if missing named || ! "$dir/bin/named" -v >/dev/null 2>&1; then
	if ! command -v named >/dev/null; then
		apt_install bind9-libs
		(cd "$dir" && apt-get download -qq bind9 && dpkg -x bind9_*.deb bind && rm bind9_*.deb)
	fi
	link named "$(command -v named || echo "$dir/bind/usr/sbin/named")"
fi

# netconfd is unpacked too, so that nothing but its library is added to the system.
if missing netconfd || missing netconf-subsystem || ! "$dir/bin/netconfd" --version >/dev/null 2>&1; then
	apt_install libyuma2
	(cd "$dir" && apt-get download -qq netconfd && dpkg -x netconfd_*.deb yuma && rm netconfd_*.deb)
	link netconfd "$dir/yuma/usr/sbin/netconfd"
	link netconf-subsystem "$dir/yuma/usr/sbin/netconf-subsystem"
fi

for tool in kube-apiserver kube-controller-manager kubectl; do
	if [ -x "${KUBEBUILDER_ASSETS:-/nonexistent}/$tool" ]; then
		link $tool "$KUBEBUILDER_ASSETS/$tool"
	elif missing $tool; then
		[ -x "$dir/kubernetes/bin/$tool" ] || conda_install kubernetes kubernetes-server=1.34 kubernetes-client=1.34
		link $tool "$dir/kubernetes/bin/$tool"
	fi
done

if missing moto_server; then
	conda_install moto moto flask flask-cors
	link moto_server "$dir/moto/bin/moto_server"
fi

# Prometheus is unpacked for the same reason as BIND.
if missing prometheus || missing promtool; then
	command -v apt-get >/dev/null || { echo "peers.sh: link prometheus and promtool into $dir/bin" >&2; exit 1; }
	[ -n "$apt_updated" ] || as_root apt-get update -qq
	(cd "$dir" && apt-get download -qq prometheus && dpkg -x prometheus_*.deb prometheus && rm prometheus_*.deb)
	link prometheus "$dir/prometheus/usr/bin/prometheus"
	link promtool "$dir/prometheus/usr/bin/promtool"
fi
