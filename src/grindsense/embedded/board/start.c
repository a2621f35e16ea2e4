/* Starts the self-test on QEMU's mps2-an386, a Cortex-M4F, and prints the ticks of its 25 MHz timer. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern char stack_top[];
void initialise_monitor_handles(void);
int main(void);

void _fini(void) {}

void reset(void) {
    volatile uint32_t *timer = (volatile uint32_t *)0x40000000;
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* Turns on the floating-point unit. */
    __asm__ volatile("dsb; isb");
    initialise_monitor_handles();
    timer[2] = timer[1] = UINT32_MAX;
    timer[0] = 1;
    int status = main();
    printf("ticks %lu\n", (unsigned long)(UINT32_MAX - timer[1]));
    exit(status);
}

static void fault(void) { exit(3); }

__attribute__((section(".vectors"))) const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
