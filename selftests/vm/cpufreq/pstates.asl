// SPDX-License-Identifier: GPL-2.0
/* The model's three P-states, for the first two of QEMU's CPUs. The others get no driver. */
DefinitionBlock ("", "SSDT", 2, "PMCX", "PSTATES", 1)
{
	External (\_SB.CPUS.C000, ProcessorObj)
	External (\_SB.CPUS.C001, ProcessorObj)

	Name (\CTRL, Package () {
		ResourceTemplate () { Register (FFixedHW, 64, 0, 0xc0010062) },
		ResourceTemplate () { Register (FFixedHW, 0, 0, 0) }
	})
	/* MHz, mW, two latencies in microseconds, and the values of control and status. */
	Name (\LIST, Package () {
		Package () { 2500, 3000, 10, 10, 0, 0 },
		Package () { 2000, 2000, 10, 10, 1, 1 },
		Package () { 1500, 1000, 10, 10, 2, 2 }
	})

	Method (\_SB.CPUS.C000._PCT) { Return (\CTRL) }
	Method (\_SB.CPUS.C000._PSS) { Return (\LIST) }
	Method (\_SB.CPUS.C001._PCT) { Return (\CTRL) }
	Method (\_SB.CPUS.C001._PSS) { Return (\LIST) }
}
