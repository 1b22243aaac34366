//go:build !purego

#include "textflag.h"

// SPREAD fills the vector x with the byte in AX. CX holds 1 in each byte.
#define SPREAD(x) \
	IMULQ      CX, AX \
	MOVQ       AX, x  \
	PUNPCKLQDQ x, x

// MARKS sets a bit of DX for each of the 16 bytes at offset AX that is not plain.
// As signed numbers, the bytes beyond ASCII are below the space too.
#define MARKS \
	MOVOU    (SI)(AX*1), X3 \
	MOVO     X0, X4         \
	PCMPGTB  X3, X4         \
	MOVO     X1, X5         \
	PCMPEQB  X3, X5         \
	PCMPEQB  X2, X3         \
	POR      X4, X5         \
	POR      X5, X3         \
	PMOVMSKB X3, DX

// func plainPrefixSSE2(s []byte, a, b byte) int
TEXT ·plainPrefixSSE2(SB), NOSPLIT, $0-40
	MOVQ    s_base+0(FP), SI
	MOVQ    s_len+8(FP), BX
	MOVQ    $0x0101010101010101, CX
	MOVQ    $0x20, AX
	SPREAD(X0)
	MOVBQZX a+24(FP), AX
	SPREAD(X1)
	MOVBQZX b+25(FP), AX
	SPREAD(X2)
	SUBQ    $16, BX
	XORL    AX, AX

block:
	MARKS
	TESTL DX, DX
	JNZ   found
	ADDQ  $16, AX
	CMPQ  AX, BX
	JLT   block

	// The last block ends with s, and may overlap the one before.
	MOVQ BX, AX
	MARKS
	ORL  $0x10000, DX

found:
	BSFL DX, DX
	ADDQ DX, AX
	MOVQ AX, ret+32(FP)
	RET

// func joinShort(dst []byte, spans []batch.Span, data []byte, sep uint64, sepLen int) (n, size int)
TEXT ·joinShort(SB), NOSPLIT, $0-104
	MOVQ  dst_base+0(FP), DI
	MOVQ  spans_base+24(FP), R8
	MOVQ  spans_len+32(FP), R9
	MOVQ  data_base+48(FP), SI
	MOVQ  data_len+56(FP), R10
	MOVQ  sep+72(FP), R11
	MOVQ  sepLen+80(FP), R12
	SUBQ  $16, R10
	XORL  CX, CX
	TESTQ R9, R9
	JZ    done
	PCALIGN $64

item:
	MOVQ  (R8)(CX*8), AX
	MOVL  AX, BX
	SHRQ  $28, AX
	ANDL  $0x0fffffff, BX
	CMPQ  AX, R10
	JGT   done
	CMPL  BX, $16
	JHI   done
	MOVOU (SI)(AX*1), X0
	MOVOU X0, (DI)
	MOVQ  R11, (DI)(BX*1)
	ADDQ  R12, BX
	ADDQ  BX, DI
	INCQ  CX
	CMPQ  CX, R9
	JLT   item

done:
	SUBQ dst_base+0(FP), DI
	MOVQ CX, n+88(FP)
	MOVQ DI, size+96(FP)
	RET
