// One loop serves every element-wise operation: eight lanes at a time, then one.
// An operation turns a (Y0) and b (Y1) into its result (Y0); Y2 is zero.

#include "textflag.h"
#include "go_asm.h"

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

// COLUMNS adds to dst the sums of the columns from AX on that MOVE reads. BX is a row's length in bytes.
#define COLUMNS(MOVE, r0, r1, four, one, done) \
	VXORPS Y2, Y2, Y2; VXORPS Y3, Y3, Y3; VXORPS Y4, Y4, Y4; VXORPS Y5, Y5, Y5; \
	LEAQ (SI)(AX*4), DX; MOVQ R8, R9; \
four: \
	CMPQ R9, $4; JB one; \
	MOVE (DX), r0; VADDPS Y0, Y2, Y2; MOVE (DX)(BX*1), r1; VADDPS Y1, Y3, Y3; LEAQ (DX)(BX*2), DX; \
	MOVE (DX), r0; VADDPS Y0, Y4, Y4; MOVE (DX)(BX*1), r1; VADDPS Y1, Y5, Y5; LEAQ (DX)(BX*2), DX; \
	SUBQ $4, R9; JMP four; \
one: \
	TESTQ R9, R9; JZ done; \
	MOVE (DX), r0; VADDPS Y0, Y2, Y2; ADDQ BX, DX; DECQ R9; JMP one; \
done: \
	VADDPS Y3, Y2, Y2; VADDPS Y5, Y4, Y4; VADDPS Y4, Y2, Y2; \
	MOVE (DI)(AX*4), r0; VADDPS Y2, Y0, Y0; MOVE r0, (DI)(AX*4)

TEXT ·addRows(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ rows+16(FP), R8
	MOVQ cols+24(FP), CX
	LEAQ (CX*4), BX
	XORQ AX, AX

wide:
	LEAQ 8(AX), R10
	CMPQ R10, CX
	JA   narrow
	COLUMNS(VMOVUPS, Y0, Y1, four8, one8, done8)
	MOVQ R10, AX
	JMP  wide

narrow:
	CMPQ AX, CX
	JAE  end
	COLUMNS(VMOVSS, X0, X1, four1, one1, done1)
	INCQ AX
	JMP  narrow

end:
	VZEROUPPER
	RET

#define TERM(i, pointer, weight) MOVQ (terms_src+8*i)(SI), pointer; VBROADCASTSS (terms_weight+4*i)(SI), weight

TEXT ·combine(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ t+8(FP), SI
	MOVQ n+16(FP), CX
	TERM(0, R8, Y8)
	TERM(1, R9, Y9)
	TERM(2, R10, Y10)
	TERM(3, R11, Y11)
	TERM(4, R12, Y12)
	XORQ AX, AX

eight:
	VMULPS      (R8)(AX*4), Y8, Y0
	VFMADD231PS (R9)(AX*4), Y9, Y0
	VFMADD231PS (R10)(AX*4), Y10, Y0
	VFMADD231PS (R11)(AX*4), Y11, Y0
	VFMADD231PS (R12)(AX*4), Y12, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	ADDQ        $8, AX
	CMPQ        AX, CX
	JB          eight
	VZEROUPPER
	RET
