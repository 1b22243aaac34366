//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SPLIT leaves the offset of the span in AX there, and its length in BX.
#define SPLIT \
	MOVL AX, BX          \
	SHRQ $28, AX         \
	ANDL $0x0fffffff, BX

// FITS stops unless n more bytes leave DI within the limit.
#define FITS(n) \
	LEAQ (DI)(n*1), DX \
	CMPQ DX, R13       \
	JGT  stop

// COPY copies the BX bytes at offset AX of the data, and up to 32 more, to DI.
#define COPY(again) \
	ADDQ    SI, AX         \
	XORL    DX, DX         \
again:                     \
	VMOVDQU (AX)(DX*1), Y0 \
	VMOVDQU Y0, (DI)(DX*1) \
	ADDQ    $32, DX        \
	CMPQ    DX, BX         \
	JLT     again

// LEAD writes what is owed, then the lane's text of DX bytes, in one store if it can.
#define LEAD(text, wide, done) \
	LEAQ    (R15)(DX*1), R11      \
	CMPL    R11, $8               \
	JHI     wide                  \
	SHLL    $3, R15               \
	SHLXQ   R15, text(R8), R11    \
	ORQ     R11, R12              \
	MOVQ    R12, (DI)             \
	JMP     done                  \
wide:                             \
	MOVQ    R12, (DI)             \
	VMOVDQU text(R8), Y0          \
	VMOVDQU Y0, (R10)             \
done:                             \
	LEAQ    (R10)(DX*1), DI

// Read from byte 8-n, this makes VPSHUFB move bytes up by n.
DATA shift<>+0(SB)/8, $0x8080808080808080
DATA shift<>+8(SB)/8, $0x0706050403020100
DATA shift<>+16(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL shift<>(SB), RODATA|NOPTR, $24

// DI is the output, R10 where the cell began, and R13 a limit far enough from the
// end of dst for a lead, a tail, a line's end and the excess of a wide store. R8 is
// the lane, R9 the row, and SI the lane's data.
//
// Speed is bound by stores that straddle a 32-byte boundary, which take some
// processors five cycles, so stores are few and no wider than they need be. To
// that end the R15 bytes of R12 are still owed at DI between cells.
//
// func stitchAVX2(s *stitcher, dst []byte) int
TEXT ·stitchAVX2(SB), NOSPLIT, $8-40
	MOVQ         s+0(FP), R14
	MOVQ         dst_base+8(FP), DI
	MOVQ         dst_len+16(FP), R13
	LEAQ         -128(DI)(R13*1), R13
	MOVQ         stitcher_row(R14), R9
	IMUL3Q       $lane__size, stitcher_col(R14), R8
	ADDQ         stitcher_lanes(R14), R8
	IMUL3Q       $lane__size, (stitcher_lanes+8)(R14), AX
	ADDQ         stitcher_lanes(R14), AX
	MOVQ         AX, lanesEnd-8(SP)
	VPBROADCASTB stitcher_special(R14), Y4
	VPBROADCASTB stitcher_highBytes(R14), Y5
	MOVL         $0x22, AX
	VMOVD        AX, X6
	VPBROADCASTB X6, Y6
	MOVL         $0x20, AX
	VMOVD        AX, X7
	VPBROADCASTB X7, Y7
	VPXOR        Y5, Y7, Y7
	XORL         R12, R12
	XORL         R15, R15

cell:
	LEAQ (DI)(R15*1), R10
	CMPQ R10, R13
	JGT  settle
	CMPQ R9, (lane_nulls+8)(R8)
	JLT  nullable

value:
	MOVQ    lane_mode(R8), CX
	CMPQ    CX, $const_laneManual
	JEQ     settle
	MOVQ    lane_spans(R8), AX
	MOVQ    (AX)(R9*8), AX
	MOVQ    lane_data(R8), SI
	MOVBQZX (lane_lead+31)(R8), DX
	SPLIT
	CMPQ    BX, lane_least(R8)
	JLT     settle
	LEAD(lane_lead, wideLead, led)
	MOVBQZX (lane_tail+31)(R8), R15
	CMPQ    CX, $const_laneChecked
	JGT     list
	JEQ     checked
	CMPL    BX, $16
	JHI     longBody
	VMOVDQU (SI)(AX*1), X0
	VMOVDQU X0, (DI)

tail:
	ADDQ BX, DI

listTail:
	MOVQ lane_tail(R8), R12

next:
	ADDQ    $lane__size, R8
	CMPQ    R8, lanesEnd-8(SP)
	JNE     cell
	LEAQ    (R15*8), CX
	SHLXQ   CX, stitcher_lineEnd(R14), AX
	MOVBQZX (stitcher_lineEnd+31)(R14), DX
	MOVQ    stitcher_lanes(R14), R8
	ORQ     AX, R12
	ADDQ    DX, R15
	INCQ    R9
	CMPQ    R9, stitcher_rows(R14)
	JLT     cell
	LEAQ    (DI)(R15*1), R10

settle:
	CMPQ R10, DI // with nothing owed, dst may have no room at all
	JEQ  stop
	MOVQ R12, (DI)

stop:
	MOVQ R9, stitcher_row(R14)
	SUBQ stitcher_lanes(R14), R8
	MOVQ R8, AX
	XORL DX, DX
	MOVL $lane__size, CX
	DIVL CX
	MOVQ AX, stitcher_col(R14)
	SUBQ dst_base+8(FP), R10
	MOVQ R10, ret+32(FP)
	VZEROUPPER
	RET

nullable:
	MOVQ    lane_nulls(R8), AX
	CMPB    (AX)(R9*1), $0
	JEQ     value
	MOVBQZX (lane_null+31)(R8), DX
	LEAD(lane_null, wideNull, nullWritten)
	XORL    R12, R12
	XORL    R15, R15
	JMP     next

longBody:
	FITS(BX)
	COPY(copyBody)
	JMP tail

checked:
	FITS(BX)
	ADDQ SI, AX
	MOVQ BX, CX // the bytes left
	XORL DX, DX

checkBlock:
	VMOVDQU   (AX)(DX*1), Y0
	VMOVDQU   Y0, (DI)(DX*1)
	VPXOR     Y0, Y5, Y1
	VPCMPGTB  Y1, Y7, Y1
	VPCMPEQB  Y0, Y4, Y2
	VPCMPEQB  Y0, Y6, Y3
	VPOR      Y1, Y2, Y2
	VPOR      Y2, Y3, Y3
	VPMOVMSKB Y3, R11
	CMPQ      CX, $32
	JLE       lastBlock
	ADDQ      $32, DX
	SUBQ      $32, CX
	TESTL     R11, R11
	JZ        checkBlock
	JMP       stop

lastBlock:
	BZHIQ CX, R11, R11
	JZ    tail
	JMP   stop

// An item goes in one store with the separator before it, unless they pass 16 bytes.
// CX counts up to 0 at the end of the items, R11. R12 is the separator's length.
list:
	MOVQ    lane_items(R8), R11
	ADDQ    BX, AX
	LEAQ    (R11)(AX*8), R11
	MOVQ    BX, CX
	SHLQ    $4, BX
	FITS(BX)
	NEGQ    CX
	MOVBQZX (lane_between+31)(R8), R12
	VMOVQ   lane_between(R8), X1
	LEAQ    shift<>+8(SB), AX
	SUBQ    R12, AX
	VMOVDQU (AX), X2
	MOVQ    (R11)(CX*8), AX
	SPLIT
	CMPL    BX, $16
	JHI     longText
	VMOVDQU (SI)(AX*1), X0
	INCQ    CX
	JZ      lastItem
	PCALIGN $32

store:
	MOVQ    (R11)(CX*8), AX // ahead of the store
	VMOVDQU X0, (DI)
	ADDQ    BX, DI

item:
	SPLIT
	ADDL    R12, BX
	CMPL    BX, $16
	JHI     longItem
	VMOVDQU (SI)(AX*1), X0
	VPSHUFB X2, X0, X0
	VPOR    X1, X0, X0
	INCQ    CX
	JNZ     store

lastItem:
	VMOVDQU X0, (DI)
	JMP     tail

longItem:
	VMOVQ X1, (DI)
	ADDQ  R12, DI
	SUBL  R12, BX

longText:
	IMUL3Q $-16, CX, DX
	ADDQ   BX, DX
	FITS(DX)
	COPY(copyItem)
	ADDQ   BX, DI
	INCQ   CX
	JZ     listTail
	MOVQ   (R11)(CX*8), AX
	JMP    item
