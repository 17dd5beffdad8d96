// Usage: slow-sync MICROSECONDS COUNT_FILE PROGRAM [ARGUMENT]...
//
// Holds up each fsync and fdatasync of a program and all its descendants, and keeps their number
// in COUNT_FILE, as 8 bytes. A seccomp filter reaches Go and static programs, which LD_PRELOAD does
// not, and stops no other call or signal, which ptrace does. It needs Linux 5.19.

#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Calls overlap, as on a disk with a deep queue.
enum { AT_ONCE = 64 };

static int listener;
static useconds_t delay;
static _Atomic uint64_t *count;

static long checked(long result, const char *what) {
    if (result == -1) err(1, "%s", what);
    return result;
}

static void *hold_calls(void *unused) {
    for (;;) {
        struct seccomp_notif call = {0};
        // Either ioctl fails if the caller has died meanwhile.
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == -1) continue;
        usleep(delay);
        ++*count;
        struct seccomp_notif_resp go_on = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
    }
    return unused;
}

static int install_filter(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsync, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fdatasync, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    int flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
    return checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter), "seccomp");
}

int main(int argc, char **argv) {
    if (argc < 4) errx(2, "usage: slow-sync MICROSECONDS COUNT_FILE PROGRAM [ARGUMENT]...");
    delay = atoi(argv[1]);
    int file = checked(open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0644), argv[2]);
    checked(ftruncate(file, sizeof *count), argv[2]);
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (count == MAP_FAILED) err(1, "mmap");
    listener = install_filter();

    pid_t child = checked(fork(), "fork");
    if (child == 0) checked(execvp(argv[3], argv + 3), argv[3]);

    // The program still syncs as it shuts down.
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    // Waiting for a busy core would lengthen the delay.
    struct sched_param priority = {.sched_priority = 1};
    if (sched_setscheduler(0, SCHED_FIFO, &priority) == -1) warn("delays may run long: SCHED_FIFO");
    for (int i = 0; i < AT_ONCE; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, hold_calls, NULL)) errx(1, "no thread");
    }
    int status;
    checked(waitpid(child, &status, 0), "waitpid");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
