//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(word, reg) \
	MOVL         $word, AX; \
	VMOVD        AX, reg; \
	VPBROADCASTD reg, reg

// func readIPv4AVX2(out []byte, spans []batch.Span, data []byte, shapes *[256]ipv4Shape) int
TEXT ·readIPv4AVX2(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ spans_base+24(FP), R8
	MOVQ spans_len+32(FP), R9
	MOVQ data_base+48(FP), SI
	MOVQ shapes+72(FP), R10
	SPLAT(0x2e2e2e2e, X8)  // '.'
	SPLAT(0x30303030, X9)  // '0'
	SPLAT(0x09090909, X10)
	SPLAT(0x00640a01, X11) // what each digit is worth
	SPLAT(0x00010001, X12)
	SPLAT(255, X13)
	SPLAT(0x0c080400, X14) // the low byte of each part
	MOVQ $0x200000000004, R12
	XORL BX, BX

next:
	CMPQ BX, R9
	JGE  done
	MOVQ (R8)(BX*8), DX
	MOVL DX, CX
	ANDL $0xfffffff, CX // the length
	SHRQ $28, DX
	ADDQ CX, DX         // the end
	CMPQ CX, $15
	JA   done
	CMPQ DX, $16
	JB   done

	VMOVDQU   -16(SI)(DX*1), X0
	VPCMPEQB  X8, X0, X1
	VPMOVMSKB X1, AX
	XORL      $15, CX   // the byte before the address
	SHRXL     CX, AX, AX
	ORL       $1, AX
	SHLXL     CX, AX, AX
	IMUL3L    $const_ipv4Hash, AX, DX
	SHRL      $24, DX
	SHLL      $6, DX
	ADDQ      R10, DX
	CMPL      AX, ipv4Shape_starts(DX)
	JNE       done

	VPSUBB     X9, X0, X0
	VPSHUFB    ipv4Shape_digits(DX), X0, X0
	VPSUBUSB   X10, X0, X1 // not zero where there is no digit
	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPMAXSD    ipv4Shape_least(DX), X0, X2
	VPMINSD    X13, X2, X2
	VPXOR      X0, X2, X2  // not zero where a part is out of range
	VPOR       X1, X2, X2
	VPTEST     X2, X2
	JNE        done

	VPSHUFB X14, X0, X0
	VMOVD   X0, AX
	SHLQ    $8, AX
	ORQ     R12, AX
	MOVQ    AX, (DI)
	ADDQ    $const_ipv4Size, DI
	INCQ    BX
	JMP     next

done:
	MOVQ BX, ret+80(FP)
	RET
