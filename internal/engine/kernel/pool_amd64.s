// Max-pooling and its gradient. See window.go.

#include "textflag.h"

// POOL finds the maximum (Y0) of eight channels (from AX) of one pixel, whose R9 taps are at BX, and lets USE use it.
// DI points at those channels of the pooled pixel, and SI at those of the image's first pixel.
#define POOL(USE) \
	MOVQ image+8(FP), R8; MOVQ taps+16(FP), BX; MOVQ pixels+24(FP), DX; \
	MOVQ count+32(FP), R9; MOVQ channels+40(FP), R10; \
pixel: \
	XORQ AX, AX; \
channels: \
	LEAQ (R8)(AX*4), SI; MOVL (BX), R11; VMOVUPS (SI)(R11*4), Y0; MOVQ R9, CX; \
tap: \
	MOVL -4(BX)(CX*4), R11; VMAXPS (SI)(R11*4), Y0, Y0; DECQ CX; JNZ tap; \
	USE; \
	ADDQ $32, DI; ADDQ $8, AX; CMPQ AX, R10; JB channels; \
	LEAQ (BX)(R9*4), BX; DECQ DX; JNZ pixel; \
	VZEROUPPER

#define KEEP VMOVUPS Y0, (DI)

// Y1 is the gradient that no tap has taken yet.
#define ROUTE \
	VMOVUPS (DI), Y1; LEAQ (R12)(AX*4), R13; \
route: \
	MOVL (BX)(CX*4), R11; VCMPPS $0, (SI)(R11*4), Y0, Y2; VANDPS Y1, Y2, Y3; VANDNPS Y1, Y2, Y1; \
	VADDPS (R13)(R11*4), Y3, Y3; VMOVUPS Y3, (R13)(R11*4); \
	INCQ CX; CMPQ CX, R9; JB route

TEXT ·maxPool(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	POOL(KEEP)
	RET

TEXT ·maxPoolGradient(SB), NOSPLIT, $0-56
	MOVQ dy+0(FP), DI
	MOVQ dImage+48(FP), R12
	POOL(ROUTE)
	RET
