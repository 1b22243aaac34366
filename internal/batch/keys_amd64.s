//go:build !purego

#include "textflag.h"

// func fetchHomes(table, hashes []uint64, shift uint)
TEXT ·fetchHomes(SB), NOSPLIT, $0-56
	MOVQ table_base+0(FP), DI
	MOVQ hashes_base+24(FP), SI
	MOVQ hashes_len+32(FP), BX
	MOVQ shift+48(FP), CX

next:
	DECQ       BX
	JLT        done
	MOVQ       (SI), AX
	SHRQ       CX, AX
	PREFETCHT0 (DI)(AX*8)
	PREFETCHT0 24(DI)(AX*8) // a run may go on into the next line
	ADDQ       $8, SI
	JMP        next

done:
	RET
