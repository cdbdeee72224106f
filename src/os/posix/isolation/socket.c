#include "os/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "os/posix/isolation/socket_pair.h"

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} attachment;

#ifdef TN_PORTABLE
enum { RECEIVING = MSG_DONTWAIT };

/* macOS gives a socket 8 KiB, and waits for room whatever a send's flags say. */
bool tn__socket_pair(int ends[2]) {
  static const int room = 208 << 10;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
    return false;
  }
  for (int i = 0; i < 2; i++) {
    fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    setsockopt(ends[i], SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
#ifdef SO_NOSIGPIPE
    setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return true;
}

static void keep_from_programs(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

/* The last is what it says when there is no room yet for a descriptor. */
static bool may_try_again(void) { return errno == EAGAIN || errno == EINTR || errno == EMSGSIZE; }
#else
enum { RECEIVING = MSG_DONTWAIT | MSG_CMSG_CLOEXEC };

bool tn__socket_pair(int ends[2]) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
}

static void keep_from_programs(int descriptor) { (void)descriptor; }

static bool may_try_again(void) { return errno == EAGAIN || errno == EINTR; }
#endif

static ptrdiff_t outcome(ssize_t moved) {
  return moved > 0 ? moved : moved < 0 && may_try_again() ? 0 : -1;
}

ptrdiff_t tn__socket_send(tn_socket socket, const void *data, size_t bytes, tn_shared memory,
                          bool wait) {
  int descriptor = (int)memory;
  struct iovec part = {(void *)data, bytes};
  struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  attachment attached = {.space = {0}};
  if (descriptor >= 0) {
    attached.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&attached.header), &descriptor, sizeof descriptor);
    message.msg_control = &attached;
    message.msg_controllen = sizeof attached;
  }
  return outcome(sendmsg((int)socket, &message, MSG_NOSIGNAL | (wait ? 0 : MSG_DONTWAIT)));
}

ptrdiff_t tn__socket_receive(tn_socket socket, void *into, size_t bytes, tn_shared *memory,
                             bool wait) {
  int descriptor = TN_NO_SHARED;
  if (wait) {
    /* A sleep in recvmsg would also be broken each time that the other end reads. */
    poll(&(struct pollfd){(int)socket, POLLIN, 0}, 1, -1);
  }
  struct iovec part = {into, bytes};
  attachment attached = {.space = {0}};
  /* Room for exactly one descriptor, so that the system drops any others. */
  struct msghdr message = {.msg_iov = &part,
                           .msg_iovlen = 1,
                           .msg_control = &attached,
                           .msg_controllen = memory ? CMSG_LEN(sizeof descriptor) : 0};
  ptrdiff_t moved = outcome(recvmsg((int)socket, &message, RECEIVING));
  if (moved > 0 && attached.header.cmsg_type == SCM_RIGHTS &&
      attached.header.cmsg_len == CMSG_LEN(sizeof descriptor)) {
    memcpy(&descriptor, CMSG_DATA(&attached.header), sizeof descriptor);
    keep_from_programs(descriptor);
  }
  if (memory) {
    *memory = descriptor;
  }
  return moved;
}
