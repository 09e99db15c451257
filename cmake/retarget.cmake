# Rewrites the header of the PTX in FILE for ARCHITECTURE and VERSION, both written without a dot.
file(READ "${FILE}" ptx)
string(REGEX REPLACE "(.)$" ".\\1" version "${VERSION}")
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version ${version}" ptx "${ptx}")
string(REGEX REPLACE "\n\\.target sm_[0-9]+" "\n.target sm_${ARCHITECTURE}" ptx "${ptx}")
file(WRITE "${FILE}" "${ptx}")
