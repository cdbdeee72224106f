#include "os/resources.h"

#include "os/windows/system.h"
/* This needs the system's own header first. */
#include <psapi.h>

#include "os/processor.h"
#include "os/x86.h"

static uint64_t least(uint64_t one, uint64_t other) { return one < other ? one : other; }

/* PROCESS_MEMORY_COUNTERS_EX2, which MinGW lacks. Windows fills the last two since late 2023. */
typedef struct {
  PROCESS_MEMORY_COUNTERS all;
  SIZE_T private_commit, private_resident;
  ULONG64 shared_commit;
} counters;

static counters figures_of(HANDLE process) {
  counters figures = {0};
  if (!K32GetProcessMemoryInfo(process, &figures.all, sizeof figures)) {
    K32GetProcessMemoryInfo(process, &figures.all, sizeof figures.all);
  }
  if (!figures.private_resident) {
    figures.private_resident = least(figures.all.WorkingSetSize, figures.all.PagefileUsage);
  }
  return figures;
}

uint64_t tn__private_bytes(HANDLE process) { return figures_of(process).private_resident; }

uint64_t tn__resident_bytes(void) { return tn__private_bytes(GetCurrentProcess()); }

uint64_t tn__resident_peak(void) {
  counters figures = figures_of(GetCurrentProcess());
  uint64_t peak =
      figures.all.PeakWorkingSetSize - (figures.all.WorkingSetSize - figures.private_resident);
  static _Atomic uint64_t most;
  return tn__raise_to(&most, peak);
}

/* A container is a job. */
static uint64_t job_limit(void) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
  QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
  DWORD set = job.BasicLimitInformation.LimitFlags;
  return least(set & JOB_OBJECT_LIMIT_JOB_MEMORY ? job.JobMemoryLimit : UINT64_MAX,
               set & JOB_OBJECT_LIMIT_PROCESS_MEMORY ? job.ProcessMemoryLimit : UINT64_MAX);
}

static MEMORYSTATUSEX machine(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status;
}

uint64_t tn__memory_limit(void) { return least(machine().ullTotalPhys, job_limit()); }

uint64_t tn__memory_available(void) {
  uint64_t limit = job_limit();
  return least(machine().ullAvailPhys, limit - least(limit, tn__resident_bytes()));
}

uint32_t tn__core_count(void) {
  enum { WHOLE_MACHINE = 10000 };
  DWORD_PTR own = 0, all = 0;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {0};
  uint64_t present = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  uint64_t cores = own != all ? (uint64_t)__builtin_popcountll(own) : present;
  QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &rate, sizeof rate, NULL);
  if (rate.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP) {
    cores = least(cores, (present * rate.CpuRate + WHOLE_MACHINE - 1) / WHOLE_MACHINE);
  }
  return cores < 1 ? 1 : (uint32_t)cores;
}

tn_processor tn__processor(void) {
  tn_processor processor = {{0}};
  tn__x86_features(processor.words);
  return processor;
}
