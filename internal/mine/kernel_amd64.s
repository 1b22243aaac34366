//go:build !purego

#include "textflag.h"

// For each nibble, 4 plus its number of bits, then 4 minus it. The absolute
// difference of one look-up in each is the number of bits in a byte, which
// VPSADBW takes and sums at once.
DATA nibbles<>+0(SB)/8, $0x0706060506050504
DATA nibbles<>+8(SB)/8, $0x0807070607060605
DATA nibbles<>+16(SB)/8, $0x0102020302030304
DATA nibbles<>+24(SB)/8, $0x0001010201020203
DATA nibbles<>+32(SB)/8, $0x0f0f0f0f0f0f0f0f
GLOBL nibbles<>(SB), RODATA|NOPTR, $40

// INTERSECT is the body of both kernels. POPCOUNT replaces each word of Y1
// with its number of bits.
#define INTERSECT(POPCOUNT) \
	SHLQ $3, R8; \
	SUBL R11, R12; \
bitmap: \
	VPXOR Y0, Y0, Y0; \
	XORL AX, AX; \
	PCALIGN $32; \
line: \
	VMOVDQU (BX)(AX*1), Y1; \
	VPAND (SI)(AX*1), Y1, Y1; \
	VMOVDQU Y1, (DI)(AX*1); \
	POPCOUNT; \
	VPADDQ Y1, Y0, Y0; \
	ADDQ $32, AX; \
	CMPQ AX, R8; \
	JB line; \
	VEXTRACTI128 $1, Y0, X1; \
	VPADDQ X1, X0, X0; \
	VPSRLDQ $8, X0, X1; \
	VPADDQ X1, X0, X0; \
	VMOVD X0, AX; \
	MOVL AX, (R9); \
	LEAQ (DI)(R8*1), DX; \
	SUBL R11, AX; \
	CMPL AX, R12; \
	CMOVQCS DX, DI; \
	ADDQ R8, SI; \
	ADDQ $4, R9; \
	DECQ R10; \
	JNZ bitmap; \
	VZEROUPPER

#define POPCOUNT_AVX2 \
	VPSRLW $4, Y1, Y2; \
	VPAND Y5, Y1, Y1; \
	VPAND Y5, Y2, Y2; \
	VPSHUFB Y1, Y3, Y1; \
	VPSHUFB Y2, Y4, Y2; \
	VPSADBW Y2, Y1, Y1

#define POPCOUNT_AVX512 VPOPCNTQ Y1, Y1

// SWAP exchanges the upper shift bits of each field of a with the lower of b.
#define SWAP(a, b, shift, mask) \
	VPSRLQ $shift, a, Y8; \
	VPXOR b, Y8, Y8; \
	VPAND mask, Y8, Y8; \
	VPXOR Y8, b, b; \
	VPSLLQ $shift, Y8, Y8; \
	VPXOR Y8, a, a

// STAGES does three of the six stages of a transposition, on eight lines.
#define STAGES(s0, m0, s1, m1, s2, m2) \
	SWAP(Y0, Y4, s0, m0); SWAP(Y1, Y5, s0, m0); SWAP(Y2, Y6, s0, m0); SWAP(Y3, Y7, s0, m0); \
	SWAP(Y0, Y2, s1, m1); SWAP(Y1, Y3, s1, m1); SWAP(Y4, Y6, s1, m1); SWAP(Y5, Y7, s1, m1); \
	SWAP(Y0, Y1, s2, m2); SWAP(Y2, Y3, s2, m2); SWAP(Y4, Y5, s2, m2); SWAP(Y6, Y7, s2, m2)

#define EACH(MOVE, p, stride) \
	MOVE(Y0, p, stride); MOVE(Y1, p, stride); MOVE(Y2, p, stride); MOVE(Y3, p, stride); \
	MOVE(Y4, p, stride); MOVE(Y5, p, stride); MOVE(Y6, p, stride); MOVE(Y7, p, stride)

#define LOAD(y, p, stride) VMOVDQU (p), y; ADDQ stride, p
#define STORE(y, p, stride) VMOVDQU y, (p); ADDQ stride, p
#define MASK(bits, x, y) MOVQ $bits, AX; VMOVQ AX, x; VPBROADCASTQ x, y

// func intersectAVX2(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)
TEXT ·intersectAVX2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ pivot+16(FP), BX
	MOVQ width+24(FP), R8
	MOVQ counts+32(FP), R9
	MOVQ n+40(FP), R10
	MOVL lo+48(FP), R11
	MOVL hi+52(FP), R12
	VBROADCASTI128 nibbles<>+0(SB), Y3
	VBROADCASTI128 nibbles<>+16(SB), Y4
	VPBROADCASTQ nibbles<>+32(SB), Y5
	INTERSECT(POPCOUNT_AVX2)
	RET

// func intersectAVX512(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)
TEXT ·intersectAVX512(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ pivot+16(FP), BX
	MOVQ width+24(FP), R8
	MOVQ counts+32(FP), R9
	MOVQ n+40(FP), R10
	MOVL lo+48(FP), R11
	MOVL hi+52(FP), R12
	INTERSECT(POPCOUNT_AVX512)
	RET

// func transposeAVX2(dst *uint64, dstStride int, src *uint64, srcStride int)
TEXT ·transposeAVX2(SB), 0, $2080-32
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R9
	SHLQ $3, R8
	SHLQ $3, R9
	LEAQ 31(SP), BX
	ANDQ $~31, BX

	// Lines 8i to 8i+7 go to column i of an 8 by 8 table on the stack.
	MASK(0x0f0f0f0f0f0f0f0f, X9, Y9)
	MASK(0x3333333333333333, X10, Y10)
	MASK(0x5555555555555555, X11, Y11)
	XORL CX, CX

near:
	EACH(LOAD, SI, R9)
	STAGES(4, Y9, 2, Y10, 1, Y11)
	LEAQ (BX)(CX*1), DX
	EACH(STORE, DX, $256)
	ADDL $32, CX
	CMPL CX, $256
	JB   near

	// Row i of the table becomes lines i, i+8, i+16 and so on.
	MASK(0x00000000ffffffff, X9, Y9)
	MASK(0x0000ffff0000ffff, X10, Y10)
	MASK(0x00ff00ff00ff00ff, X11, Y11)
	LEAQ (R8*8), R9
	MOVL $8, CX

far:
	EACH(LOAD, BX, $32)
	STAGES(32, Y9, 16, Y10, 8, Y11)
	MOVQ DI, DX
	EACH(STORE, DX, R9)
	ADDQ R8, DI
	DECL CX
	JNZ  far
	VZEROUPPER
	RET

// For each choice among the four labels of a line, the indexes of their halves.
DATA packs<>+0(SB)/8, $0x0000000000000000
DATA packs<>+8(SB)/8, $0x0000000000000100
DATA packs<>+16(SB)/8, $0x0000000000000302
DATA packs<>+24(SB)/8, $0x0000000003020100
DATA packs<>+32(SB)/8, $0x0000000000000504
DATA packs<>+40(SB)/8, $0x0000000005040100
DATA packs<>+48(SB)/8, $0x0000000005040302
DATA packs<>+56(SB)/8, $0x0000050403020100
DATA packs<>+64(SB)/8, $0x0000000000000706
DATA packs<>+72(SB)/8, $0x0000000007060100
DATA packs<>+80(SB)/8, $0x0000000007060302
DATA packs<>+88(SB)/8, $0x0000070603020100
DATA packs<>+96(SB)/8, $0x0000000007060504
DATA packs<>+104(SB)/8, $0x0000070605040100
DATA packs<>+112(SB)/8, $0x0000070605040302
DATA packs<>+120(SB)/8, $0x0706050403020100
GLOBL packs<>(SB), RODATA|NOPTR, $128

// UNTAG copies a line of members to the stack as labels, and shifts their tags
// into R10.
#define UNTAG(offset) \
	VMOVDQU offset(SI)(AX*8), Y0; \
	VPSRLQ $1, Y0, Y1; \
	VMOVDQU Y1, offset(R14)(AX*8); \
	VPSLLQ $63, Y0, Y0; \
	VMOVMSKPD Y0, DX; \
	SHLQ $4, R10; \
	ORQ DX, R10

// PACK appends the labels of a line that the low four bits of R13 choose.
#define PACK(offset) \
	MOVL R13, AX; \
	ANDL $15, AX; \
	SHRQ $4, R13; \
	VPMOVZXBD (R15)(AX*8), Y0; \
	VPERMD offset(SI), Y0, Y0; \
	VMOVDQU Y0, (DI)(DX*8); \
	POPCNTL AX, AX; \
	ADDL AX, DX

// func expandAVX2(items *Label, offsets *uint32, counts *int64, sets int, members *member, n int, count int64)
TEXT ·expandAVX2(SB), NOSPLIT, $544-56
	MOVQ members+32(FP), SI
	MOVQ n+40(FP), CX
	LEAQ 31(SP), R14
	ANDQ $~31, R14
	LEAQ -1(CX), AX
	ANDQ $~7, AX
	LEAQ 64(R14)(AX*8), BX // the end of the labels
	XORL R10, R10

members:
	UNTAG(32)
	UNTAG(0)
	SUBQ $8, AX
	JGE  members

	// As masks of members: R10 the options, R11 the base, R12 the options chosen.
	NEGL CX
	MOVQ $-1, R11
	SHRQ CX, R11
	ANDQ R11, R10
	XORQ R10, R11
	XORL R12, R12

	MOVQ  items+0(FP), DI
	MOVQ  offsets+8(FP), R8
	MOVQ  counts+16(FP), R9
	MOVQ  sets+24(FP), CX
	VMOVQ count+48(FP), X2
	LEAQ  packs<>(SB), R15
	MOVL  (R8), DX

set:
	LEAQ (R11)(R12*1), R13
	MOVQ R14, SI

labels:
	PACK(0)
	PACK(32)
	ADDQ $64, SI
	CMPQ SI, BX
	JB   labels

	ADDQ  $4, R8
	MOVL  DX, (R8)
	VMOVQ X2, (R9)
	ADDQ  $8, R9
	SUBQ  R10, R12
	ANDQ  R10, R12
	DECQ  CX
	JNZ   set
	VZEROUPPER
	RET

#define ROW(offset) TZCNTQ AX, DX; LEAL (BX)(DX*4), DX; MOVL DX, offset(R8); BLSRQ AX, AX

// BITS writes rows whether or not there are bits for them, and then keeps as
// many as there were, so that a sparse bitmap has no branch to mispredict.
#define BITS(offset, more, done) \
	MOVQ offset(SI), AX; \
	POPCNTQ AX, R9; \
	MOVQ DI, R8; \
	LEAQ (DI)(R9*4), DI; \
	ROW(0); ROW(4); \
	CMPL R9, $2; \
	JBE done; \
more: \
	ROW(8); ROW(12); ROW(16); ROW(20); \
	LEAQ 16(R8), R8; \
	JNZ more; \
done: \
	INCL BX

// func listBitsBMI(rows *uint32, bitmap *uint64, width int)
TEXT ·listBitsBMI(SB), NOSPLIT, $0-24
	MOVQ rows+0(FP), DI
	MOVQ bitmap+8(FP), SI
	MOVQ width+16(FP), CX
	XORL BX, BX // the index of the word's first bit

line:
	BITS(0, more0, done0)
	BITS(8, more1, done1)
	BITS(16, more2, done2)
	BITS(24, more3, done3)
	ADDL $252, BX
	ADDQ $32, SI
	SUBQ $4, CX
	JNZ  line
	RET
