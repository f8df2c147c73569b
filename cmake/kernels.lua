-- The catalog of the kernmill program and the Python package, where size matters less than speed.
return { parameters = { fastest = true } }
