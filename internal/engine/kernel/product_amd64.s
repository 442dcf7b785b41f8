// The register block of a matrix product: up to 6 rows by 16 columns. This is assembly because Go's SIMD
// intrinsics spill twelve accumulators.
//
// Y0-Y11 accumulate, Y12-Y13 hold a row of b, Y14-Y15 an element of a.
// DI block, R12 a, DX c, R13 addend, BX c's row stride, R8-R10 one, three and five of a's row strides.

#include "textflag.h"
#include "go_asm.h"

#define ROWS1(DO) DO((SI), Y14, Y0, Y1)
#define ROWS4(DO) ROWS1(DO); DO((SI)(R8*1), Y15, Y2, Y3); DO((SI)(R8*2), Y14, Y4, Y5); DO((SI)(R9*1), Y15, Y6, Y7)
#define ROWS6(DO) ROWS4(DO); DO((SI)(R8*4), Y14, Y8, Y9); DO((SI)(R10*1), Y15, Y10, Y11)

#define BIAS(a, t, lo, hi)     VMOVUPS (AX), lo; VMOVUPS 32(AX), hi
#define MULTIPLY(a, t, lo, hi) VBROADCASTSS a, t; VFMADD231PS t, Y12, lo; VFMADD231PS t, Y13, hi

// With 16-bit operands, an element of a or b is two integers. Their scales come after the last.
#define ZERO(a, t, lo, hi) VPXOR lo, lo, lo; VPXOR hi, hi, hi
#define MULTIPLY16(a, t, lo, hi) \
	VPBROADCASTD a, Y14; VPMADDWD Y14, Y12, Y15; VPMADDWD Y14, Y13, Y14; VPADDD Y15, lo, lo; VPADDD Y14, hi, hi
#define SCALE(a, t, lo, hi) \
	VCVTDQ2PS lo, lo; VCVTDQ2PS hi, hi; VMULPS Y12, lo, lo; VMULPS Y13, hi, hi; \
	VBROADCASTSS a, t; VFMADD213PS (AX), t, lo; VFMADD213PS 32(AX), t, hi

#define SUM(ROWS, TERM) \
	MOVQ R12, SI; MOVQ block_b(DI), AX; MOVQ block_k(DI), CX; \
	PCALIGN $64; \
step: \
	VMOVUPS (AX), Y12; VMOVUPS 32(AX), Y13; ROWS(TERM); \
	ADDQ R11, SI; ADDQ $64, AX; DECQ CX; JNZ step

#define FLOATS(ROWS) MOVQ block_bias(DI), AX; ROWS(BIAS); SUM(ROWS, MULTIPLY)
#define INTEGERS(ROWS) \
	ROWS(ZERO); SUM(ROWS, MULTIPLY16); \
	VMOVUPS (AX), Y12; VMOVUPS 32(AX), Y13; MOVQ block_bias(DI), AX; ROWS(SCALE)

// The next panel's cache line is asked for a whole pass ahead.
#define ADDEND(a, t, lo, hi) VADDPS (R13), lo, lo; VADDPS 32(R13), hi, hi; PREFETCHT1 64(R13); ADDQ BX, R13
#define STORE(a, t, lo, hi) \
	VMAXPS lo, Y12, lo; VMAXPS hi, Y12, hi; VMOVUPS lo, (DX); VMOVUPS hi, 32(DX); PREFETCHT1 64(DX); \
	ADDQ BX, DX; ADDQ R8, R12

#define PRODUCT(ROWS, BIASED) \
	MOVQ block_a(DI), R12; MOVQ block_c(DI), DX; MOVQ block_addend(DI), R13; MOVQ block_cRow(DI), BX; \
	MOVQ block_aRow(DI), R8; LEAQ (R8)(R8*2), R9; LEAQ (R8)(R8*4), R10; MOVQ block_aStep(DI), R11; \
next: \
	BIASED(ROWS); \
	TESTQ R13, R13; JZ store; ROWS(ADDEND); \
store: \
	VBROADCASTSS block_floor(DI), Y12; ROWS(STORE); \
	DECQ block_count(DI); JNZ next; \
	VZEROUPPER

TEXT ·product6(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS6, FLOATS)
	RET

TEXT ·product4(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS4, FLOATS)
	RET

TEXT ·product1(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS1, FLOATS)
	RET

TEXT ·rounded6(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS6, INTEGERS)
	RET

TEXT ·rounded4(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS4, INTEGERS)
	RET

TEXT ·rounded1(SB), NOSPLIT, $0-8
	MOVQ b+0(FP), DI
	PRODUCT(ROWS1, INTEGERS)
	RET

TEXT ·copyPanel(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ rows+16(FP), CX
	MOVQ stride+24(FP), BX

row:
	VMOVUPS (SI), Y0
	VMOVUPS 32(SI), Y1
	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	ADDQ    BX, SI
	ADDQ    $64, DI
	DECQ    CX
	JNZ     row
	VZEROUPPER
	RET
