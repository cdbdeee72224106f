/* The footprint is what Activity Monitor and Xcode show, and what iOS ends an app for. */
#include "os/resources.h"

#include <mach/mach.h>
#include <unistd.h>

#include "os/pages.h"

static task_vm_info_data_t own_figures(void) {
  task_vm_info_data_t figures = {0};
  mach_msg_type_number_t count = TASK_VM_INFO_REV4_COUNT;
  task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&figures, &count);
  return figures;
}

uint64_t tn__resident_bytes(void) { return own_figures().phys_footprint; }

uint64_t tn__resident_peak(void) { return (uint64_t)own_figures().ledger_phys_footprint_peak; }

/* Only an app on a device has a limit of its own. */
uint64_t tn__memory_limit(void) {
  task_vm_info_data_t own = own_figures();
  return own.limit_bytes_remaining ? own.phys_footprint + own.limit_bytes_remaining
                                   : (uint64_t)sysconf(_SC_PHYS_PAGES) * tn__page_size();
}

uint64_t tn__memory_available(void) {
  uint64_t remaining = own_figures().limit_bytes_remaining;
  if (remaining) {
    return remaining;
  }
  vm_statistics64_data_t pages = {0};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  host_t host = mach_host_self();
  host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
  mach_port_deallocate(mach_task_self(), host);
  return ((uint64_t)pages.free_count + pages.purgeable_count + pages.external_page_count) *
         vm_kernel_page_size;
}

uint32_t tn__core_count(void) {
  long cores = sysconf(_SC_NPROCESSORS_ONLN);
  return cores < 1 ? 1 : (uint32_t)cores;
}
