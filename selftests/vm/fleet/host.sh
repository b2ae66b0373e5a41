#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What needs no machine to install on. TOP is the checkout.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

test_lintian_finds_nothing()
{
	succeeds lintian --allow-root --fail-on error,warning current/*.changes
}

test_the_libraries_export_only_versioned_symbols()
{
	dpkg-deb -x current/libpmcx1_*.deb "$tmp"
	dpkg-deb -x current/libpmcx-events1_*.deb "$tmp"
	succeeds nm -D --defined-only --format=just-symbols "$tmp"/usr/lib/*/lib*
	assert_match pmcx_open@@LIBPMCX "$out"
	assert_eq '' "$(grep -vE '^(pmcx_\w+@@)?LIBPMCX' <<<"$out")"
}

test_uninstall_takes_away_what_install_put()
{
	succeeds make -C "$TOP" install "DESTDIR=$tmp" PREFIX=/opt/x
	succeeds "$tmp/opt/x/bin/pmcx" encode --cpuid AuthenticAMD-23-31 cycles
	succeeds "$tmp/opt/x/bin/pmcx" record --help
	succeeds grep -x libdir=/opt/x/lib "$tmp/opt/x/lib/pkgconfig/pmcx.pc"
	succeeds make -C "$TOP" uninstall "DESTDIR=$tmp" PREFIX=/opt/x
	assert_eq '' "$(find "$tmp" ! -type d -o -name 'pmcx*')"
}

test_the_rpms_build()
{
	succeeds make -C "$TOP" rpm
	succeeds rpm -qlp "$TOP"/build/rpm/pmcx-dkms-[0-9]*.rpm
	assert_match '/usr/src/pmcx-[^/]*/dkms.conf' "$out"
}

run_tests "$@"
