#include "os/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} attachment;

static ptrdiff_t outcome(ssize_t moved) {
  return moved > 0 ? moved : moved < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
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
  ptrdiff_t moved = outcome(recvmsg((int)socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT));
  if (moved > 0 && attached.header.cmsg_type == SCM_RIGHTS &&
      attached.header.cmsg_len == CMSG_LEN(sizeof descriptor)) {
    memcpy(&descriptor, CMSG_DATA(&attached.header), sizeof descriptor);
  }
  if (memory) {
    *memory = descriptor;
  }
  return moved;
}
