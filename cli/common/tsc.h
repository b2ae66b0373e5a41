/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_TSC_H
#define CLI_TSC_H

/* The TSC's rate, which the kernel does not publish. Measuring it takes 5 ms. */
double cli_tsc_mhz(void);

#endif
