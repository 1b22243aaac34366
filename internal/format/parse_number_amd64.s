//go:build !purego

#include "textflag.h"

// EACH sets every quarter of y, whose low half is x, to a constant.
#define EACH(value, x, y) \
	MOVQ         $value, AX; \
	VMOVQ        AX, x; \
	VPBROADCASTQ x, y

// OFFSET loads that of a span, and gives up unless eight bytes can be read there.
#define OFFSET(at, r) \
	MOVQ at(SI)(BX*8), r; \
	SHRQ $28, r; \
	CMPQ r, R8; \
	JHI  done

// func parseShortIntsAVX2(dst []int64, spans []batch.Span, data []byte) int
TEXT ·parseShortIntsAVX2(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ spans_base+24(FP), SI
	MOVQ spans_len+32(FP), CX
	MOVQ data_base+48(FP), DX
	MOVQ data_len+56(FP), R8
	SUBQ $8, R8
	ANDQ $-4, CX
	XORQ BX, BX
	EACH(0xfffffff, X6, Y6)
	EACH(0x3030303030303030, X7, Y7)
	EACH(0xff, X8, Y8)
	EACH(0x1d, X9, Y9) // a minus, once digits have become their values
	EACH(8, X10, Y10)
	EACH(0x0909090909090909, X11, Y11)
	EACH(0x010a010a010a010a, X12, Y12)
	EACH(0x0001006400010064, X13, Y13)
	EACH(10000, X14, Y14)

four:
	CMPQ BX, CX
	JEQ  done
	OFFSET(0, R9)
	OFFSET(8, R10)
	OFFSET(16, R11)
	OFFSET(24, R12)
	VMOVQ       (DX)(R9*1), X0
	VMOVHPS     (DX)(R10*1), X0, X0
	VMOVQ       (DX)(R11*1), X1
	VMOVHPS     (DX)(R12*1), X1, X1
	VINSERTI128 $1, X1, Y0, Y0
	VPXOR       Y7, Y0, Y0

	// A leading minus becomes a zero, and is noted as -1 in Y1.
	VPAND    Y8, Y0, Y1
	VPCMPEQQ Y9, Y1, Y1
	VPAND    Y9, Y1, Y2
	VPXOR    Y2, Y0, Y0

	// Y2 is the bytes that follow the number. Shifting them out pads its front with zeros.
	VPAND   (SI)(BX*8), Y6, Y2
	VPSUBQ  Y2, Y10, Y2
	VPSLLQ  $3, Y2, Y3
	VPSLLVQ Y3, Y0, Y0

	// Those bytes must number from 0 to 7, with a minus or without, and the others must be digits.
	VPSUBQ   Y1, Y2, Y3
	VPOR     Y2, Y3, Y3
	VPSRLQ   $3, Y3, Y3
	VPSUBUSB Y11, Y0, Y4
	VPOR     Y4, Y3, Y3
	VPTEST   Y3, Y3
	JNE      done

	// Join the digits by pairs, fours and eights, and give them their sign.
	VPMADDUBSW Y12, Y0, Y0
	VPMADDWD   Y13, Y0, Y0
	VPSRLQ     $32, Y0, Y2
	VPMULUDQ   Y14, Y0, Y0
	VPADDQ     Y2, Y0, Y0
	VPXOR      Y1, Y0, Y0
	VPSUBQ     Y1, Y0, Y0
	VMOVDQU    Y0, (DI)(BX*8)
	ADDQ       $4, BX
	JMP        four

done:
	VZEROUPPER
	MOVQ BX, ret+72(FP)
	RET
