# Split as EL's is. Like many a home-made package, it leaves no initramfs unless it brings one.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w1.zstdio
Name: kernel
Version: %{kernel_version}
Release: %{kernel_release}
Summary: A repackaged Debian kernel
License: GPL-2.0-only
Requires: kernel-core = %{version}-%{release}
%description
%{summary}.

%package core
Summary: Its image and modules
Provides: installonlypkg(kernel)
AutoReqProv: no
%description core
%{summary}.

%install
mkdir -p %{buildroot}/lib/modules
cp -r %{_topdir}/files/%{uname} %{buildroot}/lib/modules/

%posttrans core
[ ! -f /lib/modules/%{uname}/initramfs ] || cp /lib/modules/%{uname}/initramfs /boot/initramfs-%{uname}.img
kernel-install add %{uname} /lib/modules/%{uname}/vmlinuz

%preun core
kernel-install remove %{uname}

%files
%files core
/lib/modules/%{uname}
