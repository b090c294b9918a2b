/* Loaded into each Wine process of the tests, to prevent two crashes that come from running on Linux.
 * Where a call is refused or has no meaning, it fails and changes nothing.
 */
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REQUEST_PERMISSION 0x1023 /* the kernel's ARCH_REQ_XCOMP_PERM */
#define MATRIX_REGISTERS 18       /* the kernel's XFEATURE_XTILEDATA */

/* ONNX Runtime's Windows build uses Intel's matrix instructions (AMX) wherever the processor has them.
 * Linux ends a program that does so without asking first, and Wine 8 does not ask.
 */
__attribute__((constructor)) static void allow_matrix_instructions(void)
{
    syscall(SYS_arch_prctl, REQUEST_PERMISSION, MATRIX_REGISTERS);
}

/* Linux puts the heap at a random address. About once in 10,000 starts, that is an address which Wine
 * needs, and the start fails with Windows error 1359. This takes effect in the programs started next.
 */
__attribute__((constructor)) static void keep_addresses_fixed(void)
{
    personality(ADDR_NO_RANDOMIZE);
}
