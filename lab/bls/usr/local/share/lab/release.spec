Name: lab-release
Version: 9
Release: 1
Summary: Tells the empty RPM database what Debian's packages provide
License: GPL-3.0-or-later
Provides: /bin/sh system-release(releasever) = 9
%description
%{summary}.

%files
