#include "storage/local/file_access.h"

#include "common/base/bytes.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define NO_ID ((uint32_t)ACL_UNDEFINED_ID)

enum { ADDED_ENTRIES = 3 };

typedef struct posix_acl_xattr_entry acl_entry;

/* `stored` is the attribute's value, which is little-endian. */
typedef struct {
    size_t count;
    struct {
        struct posix_acl_xattr_header header;
        acl_entry entries[XATTR_SIZE_MAX / sizeof(acl_entry) + ADDED_ENTRIES];
    } stored;
} acl;

static acl_entry *find_entry(acl *list, unsigned tag, uint32_t id)
{
    for (acl_entry *each = list->stored.entries; each < list->stored.entries + list->count; each++)
        if (le16toh(each->e_tag) == tag && le32toh(each->e_id) == id)
            return each;
    return NULL;
}

static unsigned rights_of(acl *list, unsigned tag, uint32_t id, unsigned otherwise)
{
    const acl_entry *entry = find_entry(list, tag, id);
    return entry ? le16toh(entry->e_perm) : otherwise;
}

static void set_rights(acl *list, unsigned tag, uint32_t id, unsigned rights)
{
    acl_entry *entry = find_entry(list, tag, id);
    *(entry ? entry : &list->stored.entries[list->count++]) =
        (acl_entry){htole16((uint16_t)tag), htole16((uint16_t)(rights & S_IRWXO)), htole32(id)};
}

static int compare_entries(const void *a, const void *b)
{
    const acl_entry *first = a, *second = b;
    int order = le16toh(first->e_tag) - le16toh(second->e_tag);
    return order ? order : le32toh(first->e_id) > le32toh(second->e_id) ? 1 : -1;
}

/* A file with no ACL gets the one that its mode stands for. */
static bool read_acl(const char *path, mode_t mode, acl *list, bool *has_own)
{
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, &list->stored, XATTR_SIZE_MAX);
    *has_own = size > 0;
    if (*has_own) {
        list->count = ((size_t)size - sizeof list->stored.header) / sizeof(acl_entry);
        return true;
    }
    list->stored.header.a_version = htole32(POSIX_ACL_XATTR_VERSION);
    set_rights(list, ACL_USER_OBJ, NO_ID, mode >> 6);
    set_rights(list, ACL_GROUP_OBJ, NO_ID, mode >> 3);
    set_rights(list, ACL_OTHER, NO_ID, mode);
    return size == 0 || errno == ENODATA || errno == EOPNOTSUPP;
}

static unsigned own_rights(const char *path)
{
    return (eaccess(path, R_OK) == 0 ? ACL_READ : 0U) | (eaccess(path, W_OK) == 0 ? ACL_WRITE : 0U) |
           (eaccess(path, X_OK) == 0 ? ACL_EXECUTE : 0U);
}

/* The old owner and group get entries of their own, and the new ones only what they had. */
static void name_old_owners(acl *list, const char *old_path, const struct stat *old, const struct stat *now)
{
    unsigned mask = rights_of(list, ACL_MASK, NO_ID, S_IRWXO), granted = 0;
    const unsigned masked_tags = ACL_USER | ACL_GROUP_OBJ | ACL_GROUP;
    for (acl_entry *each = list->stored.entries; each < list->stored.entries + list->count; each++)
        if (le16toh(each->e_tag) & masked_tags)
            each->e_perm &= htole16((uint16_t)mask);
    if (now->st_uid != old->st_uid) {
        set_rights(list, ACL_USER, old->st_uid, old->st_mode >> 6);
        set_rights(list, ACL_USER_OBJ, NO_ID, own_rights(old_path));
    }
    if (now->st_gid != old->st_gid) {
        set_rights(list, ACL_GROUP, old->st_gid,
                   rights_of(list, ACL_GROUP_OBJ, NO_ID, 0) | rights_of(list, ACL_GROUP, old->st_gid, 0));
        set_rights(list, ACL_GROUP_OBJ, NO_ID, rights_of(list, ACL_GROUP, now->st_gid, old->st_mode));
    }
    for (const acl_entry *each = list->stored.entries; each < list->stored.entries + list->count; each++)
        if (le16toh(each->e_tag) & masked_tags)
            granted |= le16toh(each->e_perm);
    /* Under an empty mask the kernel would pass over the entries, and so over what they deny. */
    set_rights(list, ACL_MASK, NO_ID, granted ? granted : ACL_READ);
    qsort(list->stored.entries, list->count, sizeof(acl_entry), compare_entries);
}

/* Whether the mode says the same of everybody under the new owner and group. The old owner is taken to be in
 * the file's group. */
static bool mode_is_enough(const struct stat *old, const struct stat *now)
{
    mode_t owner = old->st_mode >> 6 & S_IRWXO, group = old->st_mode >> 3 & S_IRWXO;
    return (now->st_uid == old->st_uid || owner == group) &&
           (now->st_gid == old->st_gid || group == (old->st_mode & S_IRWXO));
}

static bool copy_rights(const char *old_path, const struct stat *old, int fd, const struct stat *now)
{
    acl *list = allocate(1, sizeof *list);
    bool has_own, ok = read_acl(old_path, old->st_mode, list, &has_own);
    if (ok && (now->st_uid != old->st_uid || now->st_gid != old->st_gid))
        name_old_owners(list, old_path, old, now);
    /* This sets the mode too, and displaces what the folder's default ACL gave the file. */
    bool is_set = ok && fsetxattr(fd, ACL_ATTRIBUTE, &list->stored,
                                  sizeof list->stored.header + list->count * sizeof(acl_entry), 0) == 0;
    free(list);
    /* EINVAL: an owner has no number in this user namespace. */
    if (is_set || !ok || has_own || (errno != EOPNOTSUPP && errno != EINVAL))
        return is_set;
    fremovexattr(fd, ACL_ATTRIBUTE);
    errno = EPERM;
    mode_t mode = old->st_mode & ACCESSPERMS;
    return mode_is_enough(old, now) && ((now->st_mode & ACCESSPERMS) == mode || fchmod(fd, mode) == 0);
}

/* NFS version 4 has ACLs of its own. Other attributes are copied where that is allowed, as `cp -a` does. */
static bool copy_attributes(const char *old_path, int fd, const char *prefix, bool are_needed)
{
    char *names = allocate(XATTR_LIST_MAX + XATTR_SIZE_MAX, 1), *value = names + XATTR_LIST_MAX;
    ssize_t names_size = listxattr(old_path, names, XATTR_LIST_MAX);
    bool ok = true;
    for (ssize_t at = 0; ok && at < names_size; at += (ssize_t)strlen(names + at) + 1) {
        if (strncmp(names + at, prefix, strlen(prefix)) != 0)
            continue;
        ssize_t size = getxattr(old_path, names + at, value, XATTR_SIZE_MAX);
        ok = (size >= 0 && fsetxattr(fd, names + at, value, (size_t)size, 0) == 0) || !are_needed;
    }
    free(names);
    return ok;
}

bool file_access_copy(const char *old_path, int fd)
{
    struct stat old, now;
    if (stat(old_path, &old) != 0)
        return false;
    /* Only root may give a file away, and some filesystems have no owners. */
    if (fchown(fd, old.st_uid, old.st_gid) != 0)
        (void)!fchown(fd, (uid_t)-1, old.st_gid);
    return fstat(fd, &now) == 0 && copy_attributes(old_path, fd, "user.", false) &&
           copy_attributes(old_path, fd, "security.selinux", false) &&
           copy_rights(old_path, &old, fd, &now) && copy_attributes(old_path, fd, "system.nfs4_acl", true);
}
