//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func copyShortStrings(dst []byte, values []string) int
TEXT ·copyShortStrings(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ values_base+24(FP), R8
	MOVQ values_len+32(FP), R9
	XORL BX, BX

next:
	CMPQ    BX, R9
	JGE     done
	MOVQ    (R8), SI
	MOVQ    8(R8), CX
	CMPQ    CX, $const_shortString
	JA      done
	TESTQ   CX, CX
	CMOVQEQ DI, SI // an empty string may point nowhere
	MOVL    SI, AX
	ANDL    $4095, AX
	CMPL    AX, $(4096-const_shortString)
	JA      done   // the next page may not be there
	MOVOU   (SI), X0
	MOVOU   X0, (DI)
	ADDQ    CX, DI
	ADDQ    $16, R8
	INCQ    BX
	JMP     next

done:
	MOVQ BX, ret+48(FP)
	RET
