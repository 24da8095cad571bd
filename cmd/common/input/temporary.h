/* Temporary files for input that must be read again. They have no name, so they vanish however the tool ends. */
#pragma once

#include <stdio.h>

FILE *open_temporary(void);
/* Ends the tool, for the reason in errno. */
_Noreturn void refuse_temporary(void);
