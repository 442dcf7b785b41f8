// Copies between an image and its patches. See window.go.

#include "textflag.h"
#include "go_asm.h"

// Eight lanes of ones, then eight of zeros: a load from within gives the mask of a run's last lanes.
DATA lanes<>+0(SB)/8, $-1
DATA lanes<>+8(SB)/8, $-1
DATA lanes<>+16(SB)/8, $-1
DATA lanes<>+24(SB)/8, $-1
GLOBL lanes<>(SB), RODATA|NOPTR, $64

TEXT ·gather(SB), NOSPLIT, $0-32
	MOVQ   dst+0(FP), DI
	MOVQ   image+8(FP), R8
	MOVQ   runs+16(FP), BX
	MOVQ   count+24(FP), DX
	LEAQ   lanes<>(SB), R9
	VXORPS Y2, Y2, Y2

run:
	// AX counts up from minus the length; SI and DI point at the run's end.
	MOVLQSX Run_Offset(BX), SI
	MOVLQSX Run_Length(BX), AX
	LEAQ    (DI)(AX*4), DI
	TESTQ   SI, SI
	JS      zeros
	ADDQ    AX, SI
	LEAQ    (R8)(SI*4), SI
	NEGQ    AX
	JMP     more

copy:
	VMOVUPS (SI)(AX*4), Y0
	VMOVUPS Y0, (DI)(AX*4)
	ADDQ    $8, AX

more:
	CMPQ       AX, $-8
	JLT        copy
	VMOVUPS    32(R9)(AX*4), Y1
	VMASKMOVPS (SI)(AX*4), Y1, Y0
	VMOVUPS    Y0, (DI)(AX*4)

next:
	ADDQ $Run__size, BX
	DECQ DX
	JNZ  run
	VZEROUPPER
	RET

zeros:
	NEGQ AX

zero:
	VMOVUPS Y2, (DI)(AX*4)
	ADDQ    $8, AX
	JLT     zero
	JMP     next

TEXT ·scatterAdd(SB), NOSPLIT, $0-32
	MOVQ image+0(FP), R8
	MOVQ src+8(FP), SI
	MOVQ runs+16(FP), BX
	MOVQ count+24(FP), DX

run:
	MOVLQSX Run_Offset(BX), DI
	MOVLQSX Run_Length(BX), AX
	LEAQ    (SI)(AX*4), SI
	TESTQ   DI, DI
	JS      next
	ADDQ    AX, DI
	LEAQ    (R8)(DI*4), DI
	NEGQ    AX

add:
	VMOVUPS (SI)(AX*4), Y0
	VADDPS  (DI)(AX*4), Y0, Y0
	VMOVUPS Y0, (DI)(AX*4)
	ADDQ    $8, AX
	JLT     add

next:
	ADDQ $Run__size, BX
	DECQ DX
	JNZ  run
	VZEROUPPER
	RET
