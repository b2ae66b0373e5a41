# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/bin/count-from-cxx: private CFLAGS = -O2 -Wall -Wextra -x c++ -std=c++11 -fno-exceptions
$(OUTPUT)/bin/count-from-cxx: private LDLIBS = -lpmcx
