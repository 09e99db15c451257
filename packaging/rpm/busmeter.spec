# scripts/dist defines `release_version`, and `staged`, a tree that is ready to pack.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# CentOS 7's rpm cannot read zstd.
%global _binary_payload w9.xzdio

Name: busmeter
Version: %{release_version}
Release: 1
Summary: Measure how fast data moves in a machine, and judge it
License: MIT AND BSD-3-Clause
AutoReqProv: no
Requires: glibc >= 2.17

%description
busmeter measures every transfer between the host and each GPU, within a GPU
and between GPUs, and verifies the bytes. It says whether the figures are good,
and if not, why. It needs no CUDA toolkit.

The links in /usr/lib/busmeter stand in for bandwidthTest, deviceQuery,
nvbandwidth, p2pBandwidthLatencyTest, gpu_bandwidth_bonanza and nccl-tests.

%install
cp -a "%{staged}/usr" "%{buildroot}"

%files
%defattr(-,root,root,-)
/usr/bin/busmeter
/usr/lib/busmeter
/usr/lib/systemd/system/busmeter.*
/usr/share/bash-completion/completions/busmeter
/usr/share/busmeter
/usr/share/fish/vendor_completions.d/busmeter.fish
/usr/share/zsh/site-functions/_busmeter
%doc /usr/share/man/man1/busmeter.1.gz
%dir /usr/share/doc/busmeter
%doc /usr/share/doc/busmeter/README.md
%doc /usr/share/doc/busmeter/docs
%license /usr/share/doc/busmeter/LICENSE
%license /usr/share/doc/busmeter/licences
