/* Who may write to a folder. */
#include "os/windows/system.h"
/* These need the system's own header first. */
#include <aclapi.h>

#include "os/folder.h"

typedef union {
  SID sid;
  char room[SECURITY_MAX_SID_SIZE];
} identity;

/* This user, the system and the administrators, who own what an elevated program makes. */
static identity trusted[3];
static SECURITY_ATTRIBUTES attributes;

static BOOL CALLBACK find_trusted(INIT_ONCE *once, void *parameter, void **result) {
  static SECURITY_DESCRIPTOR descriptor;
  static union {
    ACL list;
    char room[512];
  } allowed;
  struct {
    TOKEN_USER user;
    identity room;
  } own;
  DWORD bytes;
  (void)once, (void)parameter, (void)result;
  bool good = GetTokenInformation(GetCurrentProcessToken(), TokenUser, &own, sizeof own, &bytes) &&
              CopySid(sizeof *trusted, &trusted[0], own.user.User.Sid) &&
              CreateWellKnownSid(WinLocalSystemSid, NULL, &trusted[1], &(DWORD){sizeof *trusted}) &&
              CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, &trusted[2],
                                 &(DWORD){sizeof *trusted}) &&
              InitializeAcl(&allowed.list, sizeof allowed, ACL_REVISION);
  for (size_t i = 0; good && i < TN_COUNT(trusted); i++) {
    good = AddAccessAllowedAceEx(&allowed.list, ACL_REVISION,
                                 OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE, FILE_ALL_ACCESS,
                                 &trusted[i]);
  }
  attributes = (SECURITY_ATTRIBUTES){sizeof attributes, &descriptor, FALSE};
  return good && InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) &&
         SetSecurityDescriptorDacl(&descriptor, TRUE, &allowed.list, FALSE) &&
         SetSecurityDescriptorControl(&descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

SECURITY_ATTRIBUTES *tn__owner_only(void) {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  return InitOnceExecuteOnce(&once, find_trusted, NULL, NULL) ? &attributes : NULL;
}

static bool is_trusted(PSID who) {
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(trusted); i++) {
    found |= EqualSid(who, &trusted[i]) != FALSE;
  }
  return found;
}

static bool lets_strangers_write(ACL *list) {
  enum { WRITING = FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD | WRITE_DAC };
  ACCESS_ALLOWED_ACE *entry;
  for (DWORD i = 0; list && GetAce(list, i, (void **)&entry); i++) {
    PSID who = &entry->SidStart;
    if (entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (entry->Mask & WRITING) &&
        (IsWellKnownSid(who, WinWorldSid) || IsWellKnownSid(who, WinAuthenticatedUserSid) ||
         IsWellKnownSid(who, WinBuiltinUsersSid))) {
      return true;
    }
  }
  return !list;
}

bool tn__folder_is_trusted(const char *path) {
  HANDLE folder =
      tn__owner_only() && tn__folder_is_plain(path) ? tn__path_open(path, READ_CONTROL, 0) : NULL;
  if (!folder) {
    return false;
  }
  PSECURITY_DESCRIPTOR security = NULL;
  PSID owner = NULL;
  ACL *list = NULL;
  bool good = GetSecurityInfo(folder, SE_FILE_OBJECT,
                              OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, NULL,
                              &list, NULL, &security) == ERROR_SUCCESS &&
              owner && is_trusted(owner) && !lets_strangers_write(list);
  LocalFree(security);
  CloseHandle(folder);
  return good || tn__failed_with(ERROR_ACCESS_DENIED);
}

/* An elevated program is still the same user. */
bool tn__folder_is_borrowed(const char *path) { return (void)path, false; }

bool tn__folder_is_forbidden(const char *path) {
  HANDLE folder = tn__path_open(path, FILE_LIST_DIRECTORY, 0);
  return folder ? !CloseHandle(folder) : GetLastError() == ERROR_ACCESS_DENIED;
}

bool tn__folder_is_public(const char *path) { return (void)path, false; }

bool tn__folder_is_reachable(const char *path) { return (void)path, false; }

void tn__folder_make_public(const char *path) { (void)path; }
