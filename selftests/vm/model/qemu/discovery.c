// SPDX-License-Identifier: GPL-2.0
/*
 * "-device pmu-discovery": the PCI function by which a package lists its uncore
 * boxes. Its BAR holds that table and, behind it, a window for each memory channel.
 */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "hw/pci/pci_device.h"
#include "hw/qdev-properties.h"
#include "pmu.h"

#define TYPE_PMU_DISCOVERY "pmu-discovery"

#define DEVICE_ID	0x09a7
#define EXPRESS_OFFSET	0x40

/* The vendor-specific capability that names the BAR, here 0. */
#define DVSEC_ID	0x23
#define DVSEC_OFFSET	PCI_CONFIG_SPACE_SIZE
#define DVSEC_SIZE	0x10
#define DVSEC_PMON	1

#define WINDOW		0x4000
#define BAR_SIZE	pow2ceil((1 + PMU_CHANNELS) * WINDOW)

#define ENTRY_WORDS	4
#define ACCESS_MMIO	BIT_ULL(62)
#define BOX_CHA		0
#define BOX_IMC		6
#define MSR_GLOBAL_CTL	0x2ff0

struct pmu_discovery {
	PCIDevice parent;
	MemoryRegion bar;
	uint32_t package;
};

static uint64_t layout(uint64_t select, uint64_t counter, uint64_t status)
{
	return PMU_BOX_COUNTERS | select << 8 | PMU_WIDTH << 16 | counter << 24 | status << 32;
}

/* The first entry describes the table. Each other has a box's layout, address and name. */
static uint64_t table_word(const struct pmu_discovery *d, unsigned int entry, unsigned int word)
{
	unsigned int cha = entry - 1, channel = cha - PMU_CHAS;
	uint64_t words[ENTRY_WORDS] = {};

	if (!entry) {
		words[0] = ENTRY_WORDS << 8 | (PMU_CHAS + PMU_CHANNELS) << 16;
		words[1] = MSR_GLOBAL_CTL;
	} else if (cha < PMU_CHAS) {
		words[0] = layout(PMU_CHA_SELECT, PMU_CHA_COUNTER, PMU_CHA_STATUS);
		words[1] = PMU_CHA_MSR(cha);
		words[2] = BOX_CHA | cha << 16;
	} else if (channel < PMU_CHANNELS) {
		words[0] = layout(PMU_CHANNEL_SELECT, PMU_CHANNEL_COUNTER, PMU_CHANNEL_STATUS) |
			   ACCESS_MMIO;
		words[1] = d->parent.io_regions[0].addr + (1 + channel) * WINDOW;
		words[2] = BOX_IMC | channel << 16;
	}
	return words[word];
}

static struct pmu_cpu *package(const struct pmu_discovery *d)
{
	struct pmu_cpu *cpu;

	pmu_for_each_cpu(cpu)
		if (env_archcpu(cpu->env)->socket_id == d->package)
			return cpu;
	g_assert_not_reached();
}

static uint64_t read_bar(void *opaque, hwaddr addr, unsigned int size)
{
	uint64_t channel = addr / WINDOW - 1;

	QEMU_LOCK_GUARD(&pmu_lock);

	if (addr < WINDOW)
		return table_word(opaque, addr / 8 / ENTRY_WORDS, addr / 8 % ENTRY_WORDS) >>
		       addr % 8 * 8;
	return channel < PMU_CHANNELS ?
	       pmu_channel_read(package(opaque), channel, addr % WINDOW) : 0;
}

static void write_bar(void *opaque, hwaddr addr, uint64_t val, unsigned int size)
{
	uint64_t channel = addr / WINDOW - 1;

	QEMU_LOCK_GUARD(&pmu_lock);

	if (channel < PMU_CHANNELS)
		pmu_channel_write(package(opaque), channel, addr % WINDOW, val);
}

static const MemoryRegionOps bar_ops = {
	.read = read_bar,
	.write = write_bar,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 1, .max_access_size = 8 },
	.impl = { .min_access_size = 1, .max_access_size = 8 },
};

static void realize(PCIDevice *pci, Error **errp)
{
	struct pmu_discovery *d = container_of(pci, struct pmu_discovery, parent);

	memory_region_init_io(&d->bar, OBJECT(d), &bar_ops, d, TYPE_PMU_DISCOVERY, BAR_SIZE);
	pci_register_bar(pci, 0, PCI_BASE_ADDRESS_SPACE_MEMORY, &d->bar);

	pcie_endpoint_cap_init(pci, EXPRESS_OFFSET);
	pcie_add_capability(pci, DVSEC_ID, 1, DVSEC_OFFSET, DVSEC_SIZE);
	pci_set_long(pci->config + DVSEC_OFFSET + 4, PCI_VENDOR_ID_INTEL | DVSEC_SIZE << 20);
	pci_set_long(pci->config + DVSEC_OFFSET + 8, DVSEC_PMON);
}

static const Property properties[] = {
	DEFINE_PROP_UINT32("package", struct pmu_discovery, package, 0),
};

static void class_init(ObjectClass *class, void *data)
{
	PCIDeviceClass *pc = PCI_DEVICE_CLASS(class);

	pc->realize = realize;
	pc->vendor_id = PCI_VENDOR_ID_INTEL;
	pc->device_id = DEVICE_ID;
	pc->class_id = PCI_CLASS_SYSTEM_OTHER;
	DEVICE_CLASS(class)->hotpluggable = false;
	device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = {
	{
		.name = TYPE_PMU_DISCOVERY,
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct pmu_discovery),
		.class_init = class_init,
		.interfaces = (InterfaceInfo[]) { { INTERFACE_PCIE_DEVICE }, {} },
	},
};

DEFINE_TYPES(types)
