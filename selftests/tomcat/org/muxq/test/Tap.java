// SPDX-License-Identifier: MIT
package org.muxq.test;

import java.io.PrintStream;

import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs JUnit classes, and prints a line for each test. All else goes to standard error. */
public final class Tap extends RunListener {
    private final PrintStream out = System.out;
    private boolean reported;

    private Tap() {
    }

    /** Takes the names of classes. */
    public static void main(String[] classes) throws ClassNotFoundException {
        JUnitCore junit = new JUnitCore();

        junit.addListener(new Tap());
        System.setOut(System.err);
        for (String name : classes) {
            junit.run(Class.forName(name));
        }
        System.exit(0);
    }

    @Override
    public void testStarted(Description test) {
        reported = false;
    }

    @Override
    public void testFailure(Failure failure) {
        failure.getTrace().lines().limit(12).forEach(line -> out.println("# " + line));
        report("not ok ", failure.getDescription(), "");
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        report("ok ", failure.getDescription(), " # SKIP " + failure.getMessage());
    }

    @Override
    public void testFinished(Description test) {
        if (!reported) {
            report("ok ", test, "");
        }
    }

    private void report(String verdict, Description test, String reason) {
        reported = true;
        out.println((verdict + test.getDisplayName() + reason).replaceAll("\\p{Cntrl}", " "));
    }
}
