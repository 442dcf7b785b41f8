// One loop serves every element-wise operation: eight lanes at a time, then one.
// An operation turns a (Y0) and b (Y1) into its result (Y0); Y2 is zero.

#include "textflag.h"

#define ELEMENTWISE(OP) \
	MOVQ dst+0(FP), DI; MOVQ a+8(FP), SI; MOVQ b+16(FP), DX; MOVQ rows+24(FP), BX; MOVQ cols+32(FP), CX; \
	MOVQ CX, R8; ANDQ $-8, R8; VXORPS Y2, Y2, Y2; \
row: \
	XORQ AX, AX; TESTQ R8, R8; JZ one; \
eight: \
	VMOVUPS (SI)(AX*4), Y0; VMOVUPS (DX)(AX*4), Y1; OP; VMOVUPS Y0, (DI)(AX*4); \
	ADDQ $8, AX; CMPQ AX, R8; JB eight; \
	CMPQ AX, CX; JAE done; \
one: \
	VMOVSS (SI)(AX*4), X0; VMOVSS (DX)(AX*4), X1; OP; VMOVSS X0, (DI)(AX*4); \
	INCQ AX; CMPQ AX, CX; JB one; \
done: \
	LEAQ (SI)(CX*4), SI; LEAQ (DI)(CX*4), DI; DECQ BX; JNZ row; \
	VZEROUPPER

#define ADD  VADDPS Y1, Y0, Y0
#define MUL  VMULPS Y1, Y0, Y0
#define GATE VCMPPS $0x1e, Y2, Y0, Y0; VANDPS Y1, Y0, Y0
#define RELU VMAXPS Y0, Y2, Y0

TEXT ·add(SB), NOSPLIT, $0-40
	ELEMENTWISE(ADD)
	RET

TEXT ·mul(SB), NOSPLIT, $0-40
	ELEMENTWISE(MUL)
	RET

TEXT ·gate(SB), NOSPLIT, $0-40
	ELEMENTWISE(GATE)
	RET

TEXT ·relu(SB), NOSPLIT, $0-40
	ELEMENTWISE(RELU)
	RET
