//go:build !purego

#include "textflag.h"

// func unescapeAVX2(data []byte, at, from, to int, escape byte) int
//
// The escapes of 64 bytes are found at once, as the bits of AX, and each stretch between two is
// copied whole, so that the length of none costs a branch. SI source, DI destination, CX end of
// the source, R9 start of the 64 bytes.
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-64
	MOVQ         data_base+0(FP), R8
	MOVQ         at+24(FP), DI
	MOVQ         from+32(FP), SI
	MOVQ         to+40(FP), CX
	ADDQ         R8, DI
	ADDQ         R8, SI
	ADDQ         R8, CX
	MOVBLZX      escape+48(FP), AX
	VMOVD        AX, X8
	VPBROADCASTB X8, Y8
	LEAQ         ·escaped(SB), R11

block:
	// R10 is how many bytes of the block are the source's.
	MOVQ      SI, R9
	MOVQ      CX, R10
	SUBQ      SI, R10
	JLE       done
	MOVL      $64, DX
	CMPQ      R10, DX
	CMOVQGT   DX, R10
	VPCMPEQB  (SI), Y8, Y0
	VPCMPEQB  32(SI), Y8, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	BZHIQ     R10, AX, AX
	ADDQ      R9, R10

stretch:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	TZCNTQ  AX, BX
	JCS     rest
	MOVL    $3, DX
	SHLXQ   BX, DX, DX
	ANDNQ   AX, DX, AX
	ADDQ    R9, BX
	SUBQ    SI, DI
	LEAQ    1(DI)(BX*1), DI
	LEAQ    2(BX), SI
	MOVBLZX 1(BX), DX
	MOVBLZX (R11)(DX*1), DX
	MOVB    DX, -1(DI)
	TESTL   DX, DX
	JZ      fail
	CMPQ    SI, R10
	JB      stretch
	JMP     block

rest:
	SUBQ SI, DI
	ADDQ R10, DI
	MOVQ R10, SI
	JMP  block

fail:
	LEAQ -1(R8), DI

done:
	SUBQ R8, DI
	MOVQ DI, ret+56(FP)
	VZEROUPPER
	RET
