'use strict'
// Where every bundle starts.
require('./environment')
require('the-app') // see tools/metro.js
