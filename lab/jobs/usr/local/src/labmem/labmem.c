// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands in for XPMEM: an out-of-tree module with a device that is open to everyone. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static const struct file_operations operations = {.owner = THIS_MODULE};
static struct miscdevice device = {.minor = MISC_DYNAMIC_MINOR, .name = "labmem", .fops = &operations, .mode = 0666};

module_misc_device(device);
MODULE_DESCRIPTION("A device that does nothing");
MODULE_LICENSE("GPL");
