//go:build !purego

#include "textflag.h"

// MATCH sets all to the bytes of in that are in the set, and rare to the rare ones.
#define MATCH(in, rare, all) \
	VPAND    in, Y10, rare; \
	VPCMPEQB rare, Y11, rare; \
	VPCMPEQB in, Y9, all; \
	VPOR     all, rare, rare; \
	VPCMPEQB in, Y8, all; \
	VPOR     rare, all, all

// EMIT stores the offset of the lowest bit of AX, and clears that bit. With no
// bit left it stores rubbish, which the next block overwrites: that is cheaper
// than a branch for each mark.
#define EMIT(at) \
	TZCNTQ AX, DX; \
	BLSRQ  AX, AX; \
	ADDL   R8, DX; \
	MOVL   DX, at(DI)

#define EMIT8 EMIT(0); EMIT(4); EMIT(8); EMIT(12); EMIT(16); EMIT(20); EMIT(24); EMIT(28)

// func markAVX2(dst []int32, blocks []byte, base int, set *markSet) (n, rare int, ascii bool)
TEXT ·markAVX2(SB), NOSPLIT, $0-81
	MOVQ         dst_base+0(FP), DI
	MOVQ         blocks_base+24(FP), SI
	MOVQ         blocks_len+32(FP), CX
	MOVQ         base+48(FP), R8
	MOVQ         set+56(FP), AX
	ADDQ         SI, CX
	VPBROADCASTB 0(AX), Y8
	VPBROADCASTB 1(AX), Y9
	VPBROADCASTB 2(AX), Y10
	VPBROADCASTB 3(AX), Y11
	VPXOR        Y12, Y12, Y12 // every byte, ORed
	VPXOR        Y13, Y13, Y13 // four counts of rare bytes
	VPXOR        Y14, Y14, Y14

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	MATCH(Y0, Y2, Y4)
	MATCH(Y1, Y3, Y5)
	VPMOVMSKB Y4, AX
	VPMOVMSKB Y5, BX
	VPOR      Y0, Y1, Y0
	VPOR      Y0, Y12, Y12
	VPADDB    Y2, Y3, Y2
	VPABSB    Y2, Y2
	VPSADBW   Y2, Y14, Y2
	VPADDQ    Y2, Y13, Y13
	SHLQ      $32, BX
	ORQ       BX, AX
	POPCNTQ   AX, BX
	LEAQ      (DI)(BX*4), R9

emit:
	EMIT8
	ADDQ $32, DI
	CMPQ DI, R9
	JB   emit

	MOVQ R9, DI
	ADDQ $64, SI
	ADDQ $64, R8
	CMPQ SI, CX
	JB   block

	SUBQ         dst_base+0(FP), DI
	SHRQ         $2, DI
	MOVQ         DI, n+64(FP)
	VEXTRACTI128 $1, Y13, X0
	VPADDQ       X0, X13, X0
	VPSRLDQ      $8, X0, X1
	VPADDQ       X0, X1, X0
	VMOVQ        X0, AX
	MOVQ         AX, rare+72(FP)
	VPMOVMSKB    Y12, AX
	TESTL        AX, AX
	SETEQ        ascii+80(FP)
	VZEROUPPER
	RET
