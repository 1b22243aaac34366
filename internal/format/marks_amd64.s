//go:build !purego

#include "go_asm.h"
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

// WHERE sets a bit of mask for each byte of the block in Y0 and Y1 that equals those of c.
#define WHERE(c, mask) \
	VPCMPEQB  Y0, c, Y2; \
	VPCMPEQB  Y1, c, Y3; \
	VPMOVMSKB Y2, mask; \
	VPMOVMSKB Y3, DX; \
	SHLQ      $32, DX; \
	ORQ       DX, mask

// AFTER moves the bits of mask to the next byte, by way of the field carry.
#define AFTER(mask, carry) \
	MOVQ mask, DX; \
	SHRQ $63, DX; \
	ADDQ mask, mask; \
	ORQ  carry(R15), mask; \
	MOVQ DX, carry(R15)

#define SPLAT(byte, x, y) \
	MOVL         byte, AX; \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// func markOutsideQuotesAVX2(dst []int32, blocks []byte, base int, q *quoting) (n, rare int, ascii bool)
//
// AX the separators, R10 quotes and then those that close, R11 newlines, R12 CRs, R13 inside, R14 opens.
TEXT ·markOutsideQuotesAVX2(SB), NOSPLIT, $0-81
	MOVQ         dst_base+0(FP), DI
	MOVQ         blocks_base+24(FP), SI
	MOVQ         blocks_len+32(FP), CX
	MOVQ         base+48(FP), R8
	MOVQ         q+56(FP), R15
	MOVQ         $0, rare+72(FP)
	ADDQ         SI, CX
	VPBROADCASTB quoting_delimiter(R15), Y8
	SPLAT($0x22, X9, Y9)
	SPLAT($0x0a, X10, Y10)
	SPLAT($0x0d, X11, Y11)
	VPXOR        Y12, Y12, Y12 // every byte, ORed
	VPCMPEQB     X13, X13, X13

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VPOR    Y0, Y12, Y12
	VPOR    Y1, Y12, Y12
	WHERE(Y9, R10)
	WHERE(Y8, AX)
	WHERE(Y10, R11)
	WHERE(Y11, R12)

	VMOVQ      R10, X2
	VPCLMULQDQ $0, X13, X2, X2
	VMOVQ      X2, R13
	XORQ       quoting_inside(R15), R13
	MOVQ       R13, DX
	SARQ       $63, DX
	MOVQ       DX, quoting_inside(R15)
	ORQ        R10, quoting_quotes(R15)
	POPCNTQ    R11, DX
	ADDQ       DX, quoting_lines(R15)
	ORQ        R11, AX
	ANDNQ      AX, R13, AX
	ANDNQ      R11, R13, DX
	POPCNTQ    DX, DX
	ADDQ       DX, rare+72(FP)
	MOVQ       R10, R14
	ANDQ       R13, R14
	XORQ       R14, R10

	// R9 gathers what is astray.
	MOVQ  AX, R9
	ORQ   R10, R9
	AFTER(R9, quoting_mayOpen)
	ANDNQ R14, R9, R9
	AFTER(R10, quoting_closed)
	ANDQ  R10, R12
	ANDQ  R10, R14
	ORQ   R14, quoting_doubled(R15)
	ORQ   AX, R14
	ORQ   R12, R14
	ANDNQ R10, R14, R10
	ORQ   R10, R9
	AFTER(R12, quoting_returned)
	ANDNQ R12, R11, R12
	ORQ   R12, R9
	ORQ   R9, quoting_astray(R15)

	POPCNTQ AX, BX
	LEAQ    (DI)(BX*4), R9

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

	SUBQ      dst_base+0(FP), DI
	SHRQ      $2, DI
	MOVQ      DI, n+64(FP)
	VPMOVMSKB Y12, AX
	TESTL     AX, AX
	SETEQ     ascii+80(FP)
	VZEROUPPER
	RET
