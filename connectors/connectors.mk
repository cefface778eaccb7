# SPDX-License-Identifier: MIT
#
#   make tomcat       muxq-tomcat.jar, muxq.jar and their native library, in build/lib
#   make test-tomcat  Tomcat's own connector tests and ours, on epoll and in a guest
#   make soak-tomcat [MINUTES=10]  many kinds of client at once, with every reply checked
#
# Nothing else needs a JDK. Each of these installs the Debian packages that it lacks.

JAVA_HOME ?= /usr/lib/jvm/default-java
# Tomcat's classes have annotations from bnd.
ANNOTATIONS := /usr/share/java/bnd-annotation.jar /usr/share/java/osgi.annotation.jar
TOMCAT_JARS ?= /usr/share/java/tomcat10-embed-core.jar $(ANNOTATIONS)
classpath = $(subst $(subst ,, ),:,$(strip $(1)))

JAVAC = "$(JAVA_HOME)/bin/javac" -encoding UTF-8 -Xlint:all -Werror
JAR = "$(JAVA_HOME)/bin/jar"
JNI_CFLAGS = -Ibuild/java/include -isystem "$(JAVA_HOME)/include" \
	-isystem "$(JAVA_HOME)/include/linux"
CONNECTOR := $(addprefix build/lib/,muxq.jar muxq-tomcat.jar libmuxq_jni.so)

.PHONY: tomcat connector test-tomcat soak-tomcat

tomcat:
	tools/packages java
	$(MAKE) $(JOBS) connector

connector: $(CONNECTOR)

# Tomcat 10.1 runs on Java 11.
build/lib/muxq.jar: $(wildcard connectors/java/org/muxq/*.java)
	echo "  JAVAC   $@"
	rm -rf build/java/library
	$(JAVAC) --release 11 -h build/java/include -d build/java/library $^
	mkdir -p $(@D)
	$(JAR) cf $@ -C build/java/library .

# With the library in it, so that a server needs one jar.
build/lib/muxq-tomcat.jar: $(wildcard connectors/tomcat/org/muxq/tomcat/*.java) build/lib/muxq.jar
	echo "  JAVAC   $@"
	rm -rf build/java/tomcat
	$(JAVAC) --release 11 -d build/java/tomcat $(filter %.java,$^) \
		-cp $(call classpath,build/lib/muxq.jar $(TOMCAT_JARS))
	$(JAR) cf $@ -C build/java/library org -C build/java/tomcat org/muxq/tomcat

build/obj/connectors/java/jni.o: build/lib/muxq.jar
build/obj/connectors/java/jni.o: private OWN_CFLAGS = -fPIC $(JNI_CFLAGS)

build/lib/libmuxq_jni.so: build/obj/connectors/java/jni.o $(LIB)
	$(CC) $(ALL_LDFLAGS) -shared -o $@ $< -Wl,-z,defs,-z,now,-rpath,'$$ORIGIN' -lmuxq

# The tests run on the jars of the standalone server.
TEST_JARS = $(wildcard /usr/share/tomcat10/lib/*.jar) /usr/share/tomcat10/bin/tomcat-juli.jar \
	$(ANNOTATIONS) $(patsubst %,/usr/share/java/%.jar,junit4 hamcrest easymock \
	byte-buddy objenesis eclipse-jdt-core bcpkix bcprov bcutil)

# Debian's manifests name jars that it does not ship.
build/java/tests/classpath: $(wildcard selftests/tomcat/org/muxq/test/*.java) $(CONNECTOR)
	echo "  JAVAC   $(@D)"
	rm -rf $(@D)
	$(JAVAC) -Xlint:-path -d $(@D) $(filter %.java,$^) \
		-cp $(call classpath,build/lib/muxq.jar $(TEST_JARS))
	"$(JAVA_HOME)/bin/keytool" -genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1 \
		-validity 3650 -keystore $(@D)/localhost.p12 -storepass testing 2>/dev/null
	echo $(call classpath,$(TEST_JARS)) >$@

soak-tomcat: TESTS := soak
test-tomcat soak-tomcat:
	tools/packages guest java java-tests
	$(MAKE) $(JOBS) build/java/tests/classpath
	PATH="$(JAVA_HOME)/bin:$$PATH" selftests/tomcat/run '$(or $(value TESTS),all)'

build/java/bench/TomcatServer.class: tools/bench/TomcatServer.java | tomcat
	$(JAVAC) -d $(@D) -cp $(call classpath,$(TOMCAT_JARS)) $<
