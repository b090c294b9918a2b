/* Loaded into each Wine process, so that it may use Intel's matrix instructions (AMX).
 *
 * ONNX Runtime's Windows build uses them wherever the processor has them. Linux ends a program
 * that does so without asking first, and Wine 8 does not ask.
 */
#include <sys/syscall.h>
#include <unistd.h>

#define REQUEST_PERMISSION 0x1023 /* the kernel's ARCH_REQ_XCOMP_PERM */
#define MATRIX_REGISTERS 18       /* the kernel's XFEATURE_XTILEDATA */

/* On other processors the request fails, which does no harm. */
__attribute__((constructor)) static void allow_amx(void)
{
    syscall(SYS_arch_prctl, REQUEST_PERMISSION, MATRIX_REGISTERS);
}
