/* Preloaded, this makes a process see a processor with AVX2 but no AVX-512, VNNI or AMX.
 *
 * ONNX Runtime has no switch for that. So Linux is asked to trap the CPUID instruction, and its answers are masked.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static void trap(int on) { syscall(SYS_arch_prctl, ARCH_SET_CPUID, !on); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) { /* a real fault */
        signal(number, SIG_DFL);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    trap(0);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    trap(1);
    if (leaf == 7 && subleaf == 0) {
        b &= ~0xdc230000u; /* AVX-512 F, DQ, IFMA, PF, ER, CD, BW and VL */
        c &= ~0x00005f42u; /* its VBMI, VNNI, BITALG and POPCNT; GFNI, VAES and VPCLMULQDQ */
        d &= ~0x03c0010cu; /* its other extensions, and AMX */
    } else if (leaf == 7) {
        a = b = c = d = 0; /* AVX-VNNI, BF16 and AVX10 */
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, 0);
    trap(1);
}
