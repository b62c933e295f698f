// For a test that only reads the page as it opens.
'use strict';
