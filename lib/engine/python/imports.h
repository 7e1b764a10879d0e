/* The modules that Python source names, found without Python. */
#ifndef FC_ENGINE_PYTHON_IMPORTS_H
#define FC_ENGINE_PYTHON_IMPORTS_H

#include "base/buffer.h"

/* Appends names such as "a.b" or "..c", each with a closing NUL: those in import statements at any
 * depth, and plain strings given to import_module or __import__. `from a import b` gives "a" and
 * "a.b", since b may be a module; `from a import *` gives "a" and "a.*". */
void fc_python_list_imports(fc_bytes source, fc_buffer *names);

#endif
