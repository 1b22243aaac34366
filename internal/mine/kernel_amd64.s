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

// func doubleAVX2(items *Label, offsets *uint32, n int, item Label, place, size int)
TEXT ·doubleAVX2(SB), NOSPLIT, $0-48
	MOVQ items+0(FP), BX
	MOVQ offsets+8(FP), R8
	MOVQ n+16(FP), CX
	MOVQ item+24(FP), R9
	MOVQ place+32(FP), R10
	MOVQ size+40(FP), R11
	LEAQ (R8)(CX*4), R12 // the offsets of the copies
	MOVL (R8), R13       // from
	MOVL (R12), DX       // to

set:
	LEAQ (BX)(R13*8), SI
	LEAQ (BX)(DX*8), DI
	XORL AX, AX

before:
	VMOVDQU (SI)(AX*8), Y0
	VMOVDQU Y0, (DI)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, R10
	JB      before
	MOVQ    R9, (DI)(R10*8)
	MOVQ    R10, AX

after:
	VMOVDQU (SI)(AX*8), Y0
	VMOVDQU Y0, 8(DI)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, R11
	JB      after

	ADDQ $4, R8
	ADDQ $4, R12
	SUBL R13, DX
	MOVL (R8), R13
	LEAL 1(DX)(R13*1), DX
	MOVL DX, (R12)
	DECQ CX
	JNZ  set
	VZEROUPPER
	RET
