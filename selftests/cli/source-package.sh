#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: host
#
# What packaging/build passes on.

# shellcheck source=selftests/lib/host.sh
. "$(dirname "$0")/../lib/host.sh"

host_packages git rpm

# A project of three files, whose package holds a list of its source, and a key beside them.
setup()
{
	cd "$tmp" || exit
	mkdir packaging
	cp "$TOP/packaging/build" packaging/
	echo 1 >VERSION
	cat >packaging/pmcx.spec.in <<-'END'
		Name: pmcx
		Version: @VERSION@
		Release: 1
		Summary: A list
		License: GPL-2.0
		BuildArch: noarch
		Source: pmcx-%{version}.tar.gz
		%description
		%install
		mkdir -p %{buildroot}
		tar -tf %{SOURCE0} >%{buildroot}/list
		%files
		/list
	END
	echo secret >signing.key
}

test_the_source_rpm_has_only_what_git_tracks()
{
	git init -q
	git add packaging VERSION
	succeeds packaging/build rpm
	assert_eq 'pmcx-1/VERSION pmcx-1/packaging/build pmcx-1/packaging/pmcx.spec.in' \
		"$(rpm2archive - <build/rpm/pmcx-1-1.src.rpm | tar -xzO --wildcards '*.tar.gz' |
		   tar -tz | paste -sd ' ')"
}

test_without_git_there_is_no_source_rpm()
{
	succeeds packaging/build rpm
	assert_eq pmcx-1-1.noarch.rpm "$(ls build/rpm)"
}

run_tests "$@"
