// Rounding rows of floats to 16-bit integers. This is assembly because rows are short, and Go's code between its SIMD
// intrinsics would take as long as they do.

#include "textflag.h"

#define CONSTANT(value, x) MOVL $value, AX; VMOVD AX, x

// ACROSS leaves in x's first lane the result of OP over all of y's.
#define ACROSS(OP, y, x) \
	VEXTRACTF128 $1, y, X4; OP X4, x, x; VMOVHLPS x, x, X4; OP X4, x, x; VMOVSHDUP x, X4; OP X4, x, x

// Each row of dst is cols integers, and then the float that they are multiples of. Within each 16, the integers are
// in the order that VPACKSSDW leaves, which is the same for both operands of a product.
TEXT ·round(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ rows+16(FP), BX
	MOVQ cols+24(FP), CX
	MOVQ stride+32(FP), DX
	CONSTANT(0x30004000, X13) // 1/46,296², which leaves room below √2³¹ for what rounding adds to a length
	CONSTANT(0x30801000, X12) // 1/32,760², for the largest element
	CONSTANT(0x00800000, X11) // the least normal float, so that zeros have a scale
	CONSTANT(0x3f800000, X10) // 1

row:
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	XORQ   AX, AX

measure:
	VMOVUPS (SI)(AX*4), Y2
	VMOVUPS 32(SI)(AX*4), Y3
	VMULPS  Y2, Y2, Y2
	VMULPS  Y3, Y3, Y3
	VADDPS  Y2, Y3, Y4
	VMAXPS  Y2, Y3, Y5
	VADDPS  Y4, Y0, Y0
	VMAXPS  Y5, Y1, Y1
	ADDQ    $16, AX
	CMPQ    AX, CX
	JB      measure

	ACROSS(VADDPS, Y0, X0)
	ACROSS(VMAXPS, Y1, X1)
	VMULSS       X13, X0, X0
	VMULSS       X12, X1, X1
	VMAXSS       X0, X1, X0 // which is X0 if that is a NaN
	VADDSS       X11, X0, X0
	VSQRTSS      X0, X0, X0
	VMOVSS       X0, (DI)(CX*2)
	VDIVSS       X0, X10, X0
	VBROADCASTSS X0, Y0
	XORQ         AX, AX

convert:
	VMULPS    (SI)(AX*4), Y0, Y2
	VMULPS    32(SI)(AX*4), Y0, Y3
	VCVTPS2DQ Y2, Y2
	VCVTPS2DQ Y3, Y3
	VPACKSSDW Y3, Y2, Y2
	VMOVDQU   Y2, (DI)(AX*2)
	ADDQ      $16, AX
	CMPQ      AX, CX
	JB        convert

	ADDQ DX, SI
	LEAQ 4(DI)(CX*2), DI
	DECQ BX
	JNZ  row
	VZEROUPPER
	RET
